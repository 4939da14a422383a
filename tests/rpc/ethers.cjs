// Usage: node ethers.cjs ARTIFACT. Prints what ethers saw, with its default settings.
const { ContractFactory, JsonRpcProvider, Transaction, Wallet } = require("ethers");

async function main() {
  const { abi, bytecode } = require(process.argv[2]);
  const provider = new JsonRpcProvider(process.env.LANGEDU_RPC_URL);
  const wallet = new Wallet(process.env.LANGEDU_PRIVATE_KEY, provider);
  const token = await new ContractFactory(abi, bytecode, wallet).deploy();
  await token.waitForDeployment();

  let hear;
  const heard = new Promise((resolve) => (hear = resolve));
  await token.on("Transfer", (_from, _to, id) => id === 3n && hear(Number(id)));
  const first = await token.mint(1);
  await first.wait();
  await token.mint(2);
  await (await token.mint(3)).wait(2);

  const replay = Transaction.from(first).serialized;
  const seen = {
    owner: await token.ownerOf(3),
    logged: (await token.queryFilter("Transfer")).map((event) => Number(event.args.tokenId)),
    heard: await heard,
    revert: await token.ownerOf(4).catch((error) => error.revert.name),
    refusal: await token.mint(1).catch((error) => error.code),
    replay: await provider.broadcastTransaction(replay).catch((error) => error.code),
  };
  console.log(JSON.stringify(seen));
  process.exit();
}

main();
