export const config = (name) => `workers/${name}/wrangler.toml`;

export function attach(filename, content, mediaType = "application/octet-stream") {
  return { filename, mediaType, raw: Buffer.from(content).toString("base64") };
}

const PAGES = {
  "/page": ["text/html", "<script>steal()</script><h1>Outlook</h1><p>Demand <b>grew</b>.</p>"],
  "/rich": [
    "text/html",
    `<head><title>Prices</title><body><nav>Menu</nav>
     <p>Fish &amp; chips &lt;3 <a href="/a?b=1&amp;c">here</a><hr><ul><li>One<li>Two</ul>
     <pre>  a * b</pre><table><tr><th>Item<th>Price<tr><td>A|B<td>2</table>`,
  ],
  "/news": [
    "text/html",
    `<!doctype html><title>Ferries run late</title><header><h2>Skip to content</h2><div>Log in</div></header>
     <main><h1>Ferries run late</h1><p>Fog closed the port.</p></main><footer>Imprint</footer>`,
  ],
  "/nested": ["text/html", "<table><tr><td><img src=a alt=Logo><table><tr><td>Open daily.</table></table>"],
  "/latin": ["text/html", Buffer.from('<meta charset="iso-8859-1"><title>Été</title><p>Déjà vu', "latin1")],
  "/gbk": ["text/plain; charset=GBK", Buffer.from("d6d0cec4", "hex")],
  "/undeclared": ["text/plain", Buffer.from("Déjà vu", "latin1")],
  "/crowded": ["text/html", "<p>a".repeat(50_001)],
  "/deep": ["text/html", "<div>a".repeat(20_000)],
  "/rows": ["text/html", `<table>${"<tr><td>a<td>b".repeat(300)}`],
  "/export": [
    "application/json",
    '{"count":2,"items":[{"carrier":"Air","days":1},{"carrier":"Road","days":4}]}',
  ],
  "/raw/prices.csv": ["text/plain", "item,price\nA,2\nB,4\n"],
  "/wiki/Fleet_(ships)": ["text/html", "<p>Many ships.</p>"],
  "/photo": ["image/png", "PNG"],
  "/huge": ["text/plain", "x".repeat(5_000_001)],
};

/** Stands in for the web, so that no request leaves. `requested` has every URL that was asked for. */
export function fakeWeb() {
  const requested = [];
  const outbound = (request) => {
    requested.push(request.url);
    const { pathname } = new URL(request.url);
    if (pathname === "/moved") return Response.redirect("https://10.0.0.1/", 302);
    const [type, body] = PAGES[pathname] ?? ["text/plain"];
    return new Response(body, { status: body ? 200 : 404, headers: { "content-type": type } });
  };
  return { requested, outbound };
}
