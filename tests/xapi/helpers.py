import json
from email import message_from_bytes
from hashlib import sha256


def agent(name):
    return json.dumps({"mbox": f"mailto:{name}@example.org"})


def iri(name):
    return f"https://example.org/{name}"


def ok(response, status=200):
    assert response.status_code == status, response.text
    return response


def send(tool, statements):
    return ok(tool.post("/statements", json=statements)).json()


def pages(tool, **filters):
    response = tool.get("/statements", params=filters)
    while True:
        page = ok(response).json()
        yield page["statements"]
        if not page["more"]:
            return
        response = tool.get(page["more"].removeprefix("/xapi"))


def find(tool, **filters):
    return [each for page in pages(tool, **filters) for each in page]


def ids(statements):
    return [each["id"] for each in statements]


def attachment(content, **more):
    return {
        "usageType": iri("essay"),
        "display": {"en": "Essay"},
        "contentType": "application/octet-stream",
        "length": len(content),
        "sha2": sha256(content).hexdigest(),
        **more,
    }


def send_with(tool, statements, *contents):
    body = b"--a b\r\nContent-Type: application/json\r\n\r\n" + json.dumps(statements).encode()
    for content in contents:
        body += b"\r\n--a b\r\nContent-Transfer-Encoding: binary\r\nX-Experience-API-Hash: "
        body += sha256(content).hexdigest().encode() + b"\r\n\r\n" + content
    headers = {"Content-Type": 'multipart/mixed; boundary="a b"'}
    return tool.post("/statements", content=body + b"\r\n--a b--", headers=headers)


def contents_of(tool, **filters):
    """The attachments of one answer, as the standard library reads them."""
    response = ok(tool.get("/statements", params={"attachments": "true", **filters}))
    head = f"Content-Type: {response.headers['Content-Type']}\r\n\r\n".encode()
    first, *rest = message_from_bytes(head + response.content).get_payload()
    assert first.get_content_type() == "application/json"
    return [part.get_payload(decode=True) for part in rest]
