// A research brief from an attached CSV file, a page and a JSON file. The last two are served from loopback.
import assert from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import type { Stage } from "./stage.ts";

/** As a German spreadsheet saves it. The figures in all three sources are made up. */
const SALES = `\uFEFFSales, first quarter

Month;Region;Units;Revenue
January;North;120;14.400,50
January;South;75;9.100,00
February;North;140;16.950,25
February;South;90;10.800,00
March;North;155;18.600,75
March;South;110;13.250,50
Total;;690;83.102,00
`.replaceAll("\n", "\r\n");

const SITE: Record<string, [type: string, body: string]> = {
  "/outlook": [
    "text/html",
    `<nav><a href="/">Home</a></nav><h1>Spring outlook</h1>
     <p>Demand grew in <b>both regions</b>, and the south is catching up.</p>`,
  ],
  "/deliveries.json": [
    "application/json",
    JSON.stringify([
      { carrier: "Road", days: 3 },
      { carrier: "Road", days: 5 },
      { carrier: "Air", days: 1 },
    ]),
  ],
};

export async function playBrief(stage: Stage): Promise<void> {
  await using site = createServer((request, response) => {
    const [type, body] = SITE[request.url ?? ""] ?? ["text/plain"];
    response.writeHead(body ? 200 : 404, { "content-type": type, connection: "close" }).end(body);
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  const origin = `http://127.0.0.1:${(site.address() as AddressInfo).port}`;

  stage.scene("A research brief");
  const brief = await stage.send("coordinator", [
    {
      text: `Write a brief on total revenue by region. See also ${origin}/outlook and ${origin}/deliveries.json.`,
    },
    { raw: Buffer.from(SALES).toString("base64"), filename: "sales.csv", mediaType: "text/csv" },
  ]);

  assert.equal(brief.state, "completed");
  for (const expected of [
    "| Revenue | 6 | 13,850.33 | 13,825.5 | 9,100 to 18,600.75 | 83,102 |",
    "| days | 3 | 3 | 3 | 1 to 5 |",
    "| North | 49,951.5 |",
    "![Total Revenue by Region](chart-1.svg)",
    "> Demand grew in both regions",
  ]) {
    assert(brief.text.includes(expected), `The brief lacks: ${expected}`);
  }
}
