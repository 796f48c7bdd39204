package fileimport

import (
	"strings"
	"testing"

	"replicator/internal/event/rows"
)

// The ids are those that the first release printed. A row that got another would count twice.
func TestAFileThatTheFirstReleaseLoadedKeepsItsIDs(t *testing.T) {
	for _, c := range []struct {
		content string
		mapping rows.Mapping
		ids     string
	}{
		{
			"start,service,cost,overage\n2024-09-01T00:00:00Z,ec2,1.50,\n2024-09-01T00:00:00Z,ec2,1.50,\n", rows.Mapping{TimeColumn: "start", SubjectColumn: "service"},
			"3124d19e-a475-8719-9e04-d4869c99f7c0 48399cfe-c9d0-85ec-96ac-68af04881b57",
		},
		{
			"customer;date;cost\na;04/01/2019;10,50\na;07/02/2019;20,25\na;25/02/2019;30,25\n", rows.Mapping{},
			"a30ee1c6-7945-8fed-86f6-435127e0213f 52a8bfef-09a8-8512-86ad-436fd27d46ec a3dbe458-531e-8f02-b9f9-e78289ec3a04",
		},
		{
			"customer;date;cost\na;04/01/2019;10,50\na;07/02/2019;20,25\na;25/02/2019;30,25\n", rows.Mapping{TimeColumn: "date"},
			"22792891-b4a8-8e46-b1ab-3ecf58c6271c 7215f079-9b64-88dd-935b-0d469fcf953d a3dbe458-531e-8f02-b9f9-e78289ec3a04",
		},
		{
			"day,Cost\n2024-02-01,2.5\n", rows.Mapping{TimeColumn: "day"},
			"40c49c5e-a5c1-8a8a-9c32-d354ed6b0402",
		},
		{
			"day,COST,Cost\n2024-02-01,2.5,3\n", rows.Mapping{TimeColumn: "day"},
			"0f18a4b8-e471-8658-88b4-fcfde3f2fdec",
		},
		{
			"day,amount\n2024-02-01,2.5\n", rows.Mapping{TimeColumn: "day"},
			"71f5052c-2af7-85d7-b0c0-ef9b5b38388f",
		},
		{
			"day,cost\n18/10/2010,1\n", rows.Mapping{TimeColumn: "day", Zone: "America/Sao_Paulo"},
			"1adaa058-d020-8e22-8c69-8af7a2a21db5",
		},
		{
			"seen,cost\n2016-12-31T23:59:60Z,1\n", rows.Mapping{},
			"20076304-4570-8c4a-88ec-4e294bc42a3e",
		},
		{
			"cost,rate\n1.200,3.5\n45,1\n12.000,1\n", rows.Mapping{},
			"13c9f20a-3739-8562-8f0b-cd2748d8160e c7746021-0acd-8b0b-81fe-d8a6604972a6 d2a8b7db-fb03-8042-b071-a213a14dd119",
		},
		{
			"k;cost\na;1.085\nb;12,50\n", rows.Mapping{},
			"34b957e2-3c37-8317-8f5f-12f9ed787dbb 423c9f09-fb0b-8c20-80e3-586444570824",
		},
		{
			"rate;cost\n1.085;12,50\n", rows.Mapping{},
			"e4ffe21f-9818-878a-bf7d-dc1d6c66f71c",
		},
		{
			"k,cost\na,1 200\nb,45\n", rows.Mapping{},
			"39cab0e8-c29c-8d9e-8c03-602021cfe97c d07ef128-8dcc-80b3-8184-771412bb1383",
		},
		{
			"k,cost\na,$9.99\nb,$45\n", rows.Mapping{},
			"814d257e-5dc7-8218-8fc3-9ece46fc20fb faceceb7-a5af-8932-87b2-cf5079a1b3bd",
		},
		{
			"k,c,cost\na,USD,9.99\nb,USD,7.00\nTotal,USD,17.00\n", rows.Mapping{},
			"92a9afd0-b381-8706-88c5-08aa07c8673b 48433d98-714f-8f3b-a818-bf167e454036 4bf0b261-a663-8b5b-b9b4-45b419c77e9d",
		},
		{
			"k,cost\na,9.99\nb,7.00\nTotal,16.99\n", rows.Mapping{},
			"476842c6-c0da-8549-8f9c-ff3a9fb81de3 db9028c2-23cd-8ec8-9119-a36a01a20894",
		},
		{
			"t,cost\n638724528000000000,1\n", rows.Mapping{TimeColumn: "t"},
			"4f4ca93b-94da-8a84-8d0a-5a6be6eed559",
		},
		{
			"receipt;cost\n1.234,5;1\n2.345;2\n", rows.Mapping{Numbers: []string{"cost"}},
			"d8401542-8712-80ce-b2e3-51c87ba71e88 b878e631-fb98-84ca-bb76-06bab32b2e7e",
		},
		{
			"{\"k\":\"a\",\"Cost\":1.50,\"on\":\"04/01/2019\",\"tags\":{\"b\":1,\"a\":2}}\n", rows.Mapping{},
			"2cd78b59-f546-8580-8366-8943d5950c2b",
		},
	} {
		for _, ruled := range []rows.Mapping{{}, summing("cost"), summing("other")} {
			c.mapping.Ruled, c.mapping.Fields = ruled.Ruled, ruled.Fields
			events, _, err := load(c.content, Options{Mapping: c.mapping})
			var ids []string
			for _, e := range events {
				ids = append(ids, e.ID)
			}
			if got := strings.Join(ids, " "); got != c.ids || err != nil {
				t.Errorf("%q under %v has the ids %s (%v), want %s", c.content, ruled.Fields, got, err, c.ids)
			}
		}
	}
}
