"""Importing the statements of another Learning Record Store, from where the last run ended."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Self

import httpx
import msgspec

from langedu.errors import InvalidError, TooLargeError, UnauthenticatedError, UnavailableError
from langedu.records.attachments import unpack
from langedu.records.importing import ImportOptions, Notice, StatementReader
from langedu.records.nesting import check_nesting
from langedu.records.times import format_time, parse_time
from langedu.sdk.addresses import checked_url, connection_settings, without_ending
from langedu.sdk.client import Client
from langedu.sdk.uploading import Upload

PAGE_STATEMENTS = 500
PAGE_BYTES = 64 * 2**20
PAGE_SECONDS = 300
ATTACHED_BYTES = 20 * 2**20
"""Of one statement. In base 64, that still fits a request to the node."""
WAITS_SECONDS = (0.5, 2, 5, 15, 30)
LONGEST_WAIT_SECONDS = 120
REDIRECTS = 5
OVERLAP_US = 60_000_000
"""A store may show a statement a little after others with a later `stored` time."""

_VERSION = "X-Experience-API-Version"


class _Page(msgspec.Struct):
    statements: list[msgspec.Raw]
    more: str | None = None


class _Stamp(msgspec.Struct):
    stored: str


class _PassingError(Exception):
    def __init__(self, reason: str, retry_after: str = "") -> None:
        super().__init__(reason)
        self.seconds = int(retry_after[:9]) if retry_after.isdecimal() else 0


class OtherStore:
    """Every request goes to the origin of `url`, wherever the store's answers point."""

    def __init__(
        self,
        url: str,
        username: str,
        password: str,
        *,
        ca_file: str | None = None,
        allow_http: bool = False,
    ) -> None:
        checked = checked_url(url, allow_http=allow_http, or_else=", or give --allow-http")
        self.url, self.username = without_ending(checked, "/statements"), username
        self._origin = _origin(checked)
        self._other_version: str | None = "2.0.0"
        self._http = httpx.Client(
            auth=(username, password),
            # Uncompressed, so that the limit on a page's size also bounds memory.
            headers={_VERSION: "1.0.3", "Accept-Encoding": "identity"},
            timeout=httpx.Timeout(120, connect=10),
            **connection_settings(checked, ca_file),
        )

    def pages(self, since_us: int = 0) -> Iterator[list[bytes]]:
        query = {"ascending": "true", "limit": str(PAGE_STATEMENTS)}
        since = {"since": format_time(since_us - since_us % 1000)} if since_us else {}
        url = httpx.URL(f"{self.url}/statements", params=query | since)
        followed = set()
        while True:
            page = self._page(url)
            yield list(map(bytes, page.statements))
            if not page.more:
                return
            url = self._resolve(url, page.more)
            if (digest := hashlib.sha256(url.raw_path).digest()) in followed:
                raise InvalidError(f"{self.url} gives pages that go round in a circle")
            followed.add(digest)

    def contents_of(self, statement_id: str) -> dict[str, bytes]:
        """Asked for one statement at a time, since a page's attachments may be of any size."""
        query = {"statementId": statement_id, "attachments": "true"}
        try:
            _, contents = unpack(*self._get(httpx.URL(f"{self.url}/statements", params=query)))
        except InvalidError:  # the reader tells of content that is missing
            return {}
        return contents if sum(map(len, contents.values())) <= ATTACHED_BYTES else {}

    def _page(self, url: httpx.URL) -> _Page:
        _, body = self._get(url)
        try:
            check_nesting(body)
            return msgspec.json.decode(body, type=_Page)
        except (msgspec.DecodeError, UnicodeError):
            raise InvalidError(
                f"{self.url} does not answer with xAPI statements: give its xAPI endpoint"
            ) from None

    def _get(self, url: httpx.URL) -> tuple[str, bytes]:
        """The Content-Type and the body."""
        waits = iter(WAITS_SECONDS)
        while True:
            try:
                return self._fetch(url)
            except (httpx.HTTPError, _PassingError) as error:
                asked = error.seconds if isinstance(error, _PassingError) else 0
                if (wait := next(waits, None)) is None or asked > LONGEST_WAIT_SECONDS:
                    raise UnavailableError(
                        f"{self.url} fails ({str(error) or type(error).__name__}): "
                        "run this again later, and it goes on from here"
                    ) from None
                time.sleep(max(wait, asked))

    def _fetch(self, url: httpx.URL) -> tuple[str, bytes]:
        for _ in range(REDIRECTS + 1):
            with closing(self._http.send(self._http.build_request("GET", url), stream=True)) as got:
                status = got.status_code
                if got.is_success:
                    self._other_version = None
                    return got.headers.get("Content-Type", ""), self._body(got)
                if got.has_redirect_location:
                    url = self._resolve(url, got.headers["Location"])
                elif status == 400 and self._other_version:
                    self._http.headers[_VERSION], self._other_version = self._other_version, None
                elif status in (408, 429) or status >= 500:
                    raise _PassingError(f"status {status}", got.headers.get("Retry-After", ""))
                elif status in (401, 403):
                    raise UnauthenticatedError(
                        f"{self.url} answers {status}: check the username and password, "
                        "and that they may read statements"
                    )
                else:
                    raise InvalidError(f"{self.url} answers {status}: is it the xAPI endpoint?")
        raise InvalidError(f"{self.url} redirects without end")

    def _body(self, response: httpx.Response) -> bytes:
        body, deadline = bytearray(), time.monotonic() + PAGE_SECONDS
        for chunk in response.iter_raw():
            body += chunk
            if len(body) > PAGE_BYTES:
                raise TooLargeError(f"{self.url} sends a page of over {PAGE_BYTES:,} bytes")
            if time.monotonic() > deadline:
                raise _PassingError(f"a page takes over {PAGE_SECONDS} s")
        return bytes(body)

    def _resolve(self, base: httpx.URL, link: str) -> httpx.URL:
        with suppress(httpx.InvalidURL, ValueError):
            if _origin(url := base.join(link)) == self._origin:
                return url
        raise InvalidError(
            f"{self.url} points away to {link.partition('?')[0][:200]!r}, which is not followed, "
            "since the password is not for there. If that is its true address, import from it"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._http.close()


def pull(
    store: OtherStore, client: Client, upload: Upload, options: ImportOptions, *, restart: bool
) -> None:
    """The bookmark rests on the node beside the records, so it is never ahead of them."""
    # With --new-ids, the statements that an earlier run rejected are wanted.
    key = hashlib.sha256(repr((store.url, store.username, options.new_ids)).encode()).hexdigest()
    start = 0 if restart else client.bookmark(key).stored_us
    if start:
        upload.records([Notice(f"Going on from {format_time(start)}; --restart reads it all.")])
    reader, count, newest, in_order = StatementReader(options, store.contents_of), 0, 0, True
    for page in store.pages(max(start - OVERLAP_US, 0)):
        upload.records(reader.read(enumerate(page, count + 1)), new_ids=options.new_ids)
        count += len(page)
        for stored in filter(None, map(_stored_us, page)):
            in_order, newest = in_order and stored >= newest, max(newest, stored)
        if not upload.dry_run:
            # A store that ignores `ascending` may still have older statements to come.
            client.set_bookmark(key, max(newest, start) if in_order and count > 1 else start)
    if not upload.dry_run:
        client.set_bookmark(key, max(newest, start))


def _stored_us(statement: bytes) -> int | None:
    """None for a time that is missing or still to come, which would hide later statements."""
    try:
        stored = parse_time(msgspec.json.decode(statement, type=_Stamp).stored)
    except (msgspec.DecodeError, UnicodeError, InvalidError):
        return None
    return stored if stored < time.time() * 1e6 + OVERLAP_US else None


def _origin(url: httpx.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
