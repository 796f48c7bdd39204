"""Verifies the posts on standard input with the secret in the argument, and prints each event's id."""

import json
import sys

from standardwebhooks.webhooks import Webhook, WebhookVerificationError

for post in json.load(sys.stdin):
    try:
        print(Webhook(sys.argv[1]).verify(post["body"].encode(), post["headers"])["id"])
    except WebhookVerificationError:
        print("refused")
