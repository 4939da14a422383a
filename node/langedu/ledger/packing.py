"""Compressing a record before it is sealed. Every node stores and sends half the bytes for it.

The first byte says how the rest is kept: 0 as it is, 1 as a zstd frame that uses `VOCABULARY`.
"""

import threading

import zstandard

from langedu.errors import InvalidError

MAX_RATIO = 16
"""A member's quota counts sealed bytes, so they must not unpack to much more."""

VOCABULARY = (
    b'"attachments":[{"usageType":"instructor":"team":"revision":"platform":"language":"en-US"'
    b'"registration":"duration":"PT","response":"success":true,"completion":true,'
    b'"result":{"score":{"scaled":"raw":"min":0,"max":"description":{"en":"moreInfo":'
    b'"interactionType":"choice","correctResponsesPattern":[http://id.tincanapi.com/activitytype/'
    b"http://activitystrea.ms/schema/1.0/https://w3id.org/xapi/cmi5/activitytype/"
    b"https://w3id.org/xapi/video/extensions/https://w3id.org/xapi/video/verbs/"
    b'"contextActivities":{"category":[{"id":"grouping":[{"id":"parent":[{"id":'
    b'"http://adlnet.gov/expapi/activities/course"context":{"extensions":{"mbox":"mailto:'
    b'{"id":"","actor":{"account":{"homePage":"langedu://","name":""},"objectType":"Agent"},'
    b'"verb":{"id":"http://adlnet.gov/expapi/verbs/","display":{"en-US":"'
    b'"object":{"objectType":"Activity","id":"definition":{"name":{"en-US":"},"type":'
    b'"timestamp":"","authority":{"account":{"homePage":"langedu:///members/1","name":"operator"},'
    b'"objectType":"Agent"},"version":"1.0.0","stored":"'
)
"""xAPI's own words. It is part of the format: changing a byte makes stored records unreadable."""

_PLAIN, _ZSTD = b"\x00", b"\x01"
_LEVEL = -5


class _Codec(threading.local):
    def __init__(self) -> None:
        words = zstandard.ZstdCompressionDict(VOCABULARY, zstandard.DICT_TYPE_RAWCONTENT)
        words.precompute_compress(_LEVEL)
        self.compress = zstandard.ZstdCompressor(_LEVEL, words).compress
        self.decompress = zstandard.ZstdDecompressor(words).decompress


_codec = _Codec()


def pack(plaintext: bytes) -> bytes:
    frame = _codec.compress(plaintext)
    is_worthwhile = len(frame) < len(plaintext) <= MAX_RATIO * len(frame)
    return _ZSTD + frame if is_worthwhile else _PLAIN + plaintext


def unpack(packed: bytes) -> bytes:
    way, content = packed[:1], packed[1:]
    if way == _PLAIN:
        return content
    try:
        if way == _ZSTD and 0 < zstandard.frame_content_size(content) <= MAX_RATIO * len(content):
            return _codec.decompress(content)
    except zstandard.ZstdError as error:
        raise InvalidError("the record's compression is damaged") from error
    raise InvalidError("the record is packed in a way that is not allowed")
