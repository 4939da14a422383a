// Writes through @xapi/xapi, reads back page by page, and prints what it found.
import XAPI from "@xapi/xapi";

const { LANGEDU_URL, LANGEDU_USERNAME, LANGEDU_PASSWORD } = process.env;
const statements = JSON.parse(process.argv[2]);
const xapi = new XAPI({
  endpoint: `${LANGEDU_URL}/xapi/`,
  auth: XAPI.toBasicAuth(LANGEDU_USERNAME, LANGEDU_PASSWORD),
});

await xapi.sendStatements({ statements });
const pages = [];
let { data } = await xapi.getStatements({ agent: statements[0].actor, limit: 2, ascending: true });
pages.push(data.statements.map((each) => each.id));
while (data.more) {
  ({ data } = await xapi.getMoreStatements({ more: data.more }));
  pages.push(data.statements.map((each) => each.id));
}

const place = { agent: statements[0].actor, activityId: statements[0].object.id, stateId: "page" };
await xapi.setState({ ...place, state: { page: 3 } });
console.log(JSON.stringify({ pages, state: (await xapi.getState(place)).data }));
