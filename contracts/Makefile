# npm's `forge` launcher exits 0 when tests fail, so this runs the platform package's own binary.
FORGE = node_modules/@foundry-rs/forge-*/bin/forge
INSTALLED = node_modules/.package-lock.json
SHIPPED = ../node/langedu/evm/compiled Membership Consent Credentials
FIXTURES = ../tests/evm/compiled RecordChecker Collectible

.PHONY: test artifacts check build format

test: $(INSTALLED)
	$(FORGE) test

artifacts: build
	node scripts/artifacts.cjs write $(SHIPPED)
	node scripts/artifacts.cjs write $(FIXTURES)

check: build
	$(FORGE) fmt --check
	node scripts/artifacts.cjs check $(SHIPPED)
	node scripts/artifacts.cjs check $(FIXTURES)

build: $(INSTALLED)
	$(FORGE) build

format: $(INSTALLED)
	$(FORGE) fmt

$(INSTALLED): package-lock.json
	npm ci --ignore-scripts --no-audit --no-fund
