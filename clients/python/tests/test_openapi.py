"""The client that openapi-python-client generates from /openapi.json."""

import importlib
import json
import re
import subprocess
import sys

import pytest


@pytest.fixture(scope="module")
def generated(mesh, tmp_path_factory):
    """Yield the document, and a function that imports a module of the generated package."""
    folder = tmp_path_factory.mktemp("generated")
    document = mesh.get("a", "/openapi.json")
    (folder / "openapi.json").write_text(json.dumps(document))
    (folder / "config.yaml").write_text("post_hooks: []")
    options = ["--path", "openapi.json", "--config", "config.yaml", "--meta", "none", "--output-path", "generated"]
    done = subprocess.run(
        [sys.executable, "-m", "openapi_python_client", "generate", *options],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert not re.search("will not be generated|Unable to (parse|process) schema", done.stdout + done.stderr)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        yield document, lambda name: importlib.import_module("generated." + name)


def test_every_operation_is_generated(generated):
    document, module = generated
    operations = [operation for methods in document["paths"].values() for operation in methods.values()]
    assert operations
    for operation in operations:
        name = re.sub("[A-Z]+", r"_\g<0>", operation["operationId"]).lower()
        assert module(f"api.{operation['tags'][0]}.{name}").sync_detailed


def test_it_publishes_one_event_or_several_and_reads_them(generated, mesh, stream):
    _, module = generated
    models, publish = module("models"), module("api.events.publish").sync

    def event(id):
        return models.Event(specversion=models.EventSpecversion("1.0"), id=id, source="/t", type_="t", data={"n": id})

    with module("client").AuthenticatedClient(mesh.urls("a")[0], token=mesh.token, verify_ssl=mesh.trust) as client:
        assert publish(stream, client=client, body=event("1")).accepted == 1
        receipt = publish(stream, client=client, body=[event("1"), event("2"), event("3")])
        assert (receipt.accepted, receipt.duplicates) == (2, 1)
        assert publish(stream, client=client, body=event("")).status == 400
        page = module("api.events.read_events").sync(stream, client=client)
    assert [e.data for e in page.events] == [{"n": id} for id in "123"]
