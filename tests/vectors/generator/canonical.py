"""Cases for the canonicalizer: inputs that keep each rule of the profile's JSON, or break it."""

import oracle
from encoding import pack
from oracle import LIMIT


def arrays(levels, innermost=""):
    return "[" * levels + innermost + "]" * levels


def objects(levels, innermost):
    return '{"a":' * levels + innermost + "}" * levels


def string_of(size, unit="x"):
    filling = unit * ((size - 2) // len(unit.encode()))
    return '"' + filling + "x" * (size - 2 - len(filling.encode())) + '"'


ACCEPTED = {
    "null": "null",
    "booleans": "[true,false]",
    "empty-containers": '[{},[],""]',
    "zero": "0",
    "negative-zero": "[-0]",
    "integers": "[1,-1,10,1234567890,4294967296]",
    "largest-integer": "9007199254740991",
    "smallest-integer": "-9007199254740991",
    "whitespace": ' \t\r\n{ "a" \t:\r[ 1 ,\n2 ] , "b" : { } } \t\r\n',
    "short-escapes": r'"\b\t\n\f\r\"\\\/"',
    "every-control-character": '"' + "".join(f"\\u{n:04X}" for n in range(32)) + '"',
    "needless-escapes": r'"\u0041\u0020\u0022\u005c\u002f\u007f\u00e9\u2028\uffff"',
    "literal-characters": '"/\x7f\x80\u00e9\u2028\u2029\ufeff\ufffd\uffff\U0010ffff"',
    "surrogate-pairs": r'"\ud800\udc00\uD83D\uDE00\udbff\udfff"',
    "beside-the-surrogates": r'"\ud7ff\ue000"',
    "escaped-backslash-before-u": r'"\\ud800"',
    "keys-sorted": '{"b":1,"a":2,"":3,"aa":4,"B":5,"10":6,"9":7}',
    "keys-sorted-by-utf16": '{"\uff20":1,"\U0001f600":2,"\ud7ff":3,"\ue000":4,"\u00e9":5}',
    "keys-sorted-unescaped": r'{"A":1,"\n":2,"\"":3,"!":4,"\\":5,"]":6,"\u0000":7,"\u001f":8}',
    "key-before-its-extensions": '{"a!":1,"a ":2,"a":3,"a#":4}',
    "keys-sorted-at-each-level": '{"z":{"y":1,"x":[{"b":1,"a":2}]},"m":[3,1,2]}',
    "keys-not-normalized": '{"\u00e9":1,"e\u0301":2}',
    "same-key-in-two-objects": '{"a":{"a":1},"b":{"a":1}}',
    "keys-special-to-javascript": '{"constructor":1,"__proto__":{"a":1}}',
    "scalar-at-depth-64": arrays(64, "0"),
    "member-at-depth-64": objects(64, "0"),
    "empty-array-at-depth-64": arrays(65),
    "empty-object-at-depth-64": objects(64, "{ }"),
    "wide-but-shallow": "[" + "[[]]," * 200 + "0]",
    "size-at-limit": string_of(LIMIT),
    "size-at-limit-in-multibyte": string_of(LIMIT, "\U0001f600"),
    "size-at-limit-in-escapes": string_of(LIMIT, r"\u0041"),
    "size-at-limit-in-whitespace": "0".ljust(LIMIT),
}

REFUSED = {
    "not_an_integer": {
        "fraction": "1.5",
        "whole-fraction": "1.0",
        "exponent": "1e2",
        "capital-exponent": "[1E+2]",
        "negative-zero-fraction": "-0.0",
        "float-before-syntax": "[1.5,]",
        "float-before-object-closes": '{"a":1,"a":2,"b":1.5}',
    },
    "unsafe_integer": {
        "above-largest": "9007199254740992",
        "below-smallest": "-9007199254740992",
        "wraps-64-bits": "18446744073709551617",
        "thousands-of-digits": "1" * 5000,
        "unsafe-before-float": "[9007199254740992,1.5]",
    },
    "syntax": {
        "empty": "",
        "only-whitespace": " ",
        "leading-zero": "01",
        "negative-leading-zero": "[-01]",
        "plus-sign": "+1",
        "lone-minus": "-",
        "nan": "NaN",
        "infinity": "[-Infinity]",
        "byte-order-mark": "\ufeff{}",
        "form-feed": "\f1",
        "no-break-space": "[\u00a01]",
        "trailing-value": "{} {}",
        "trailing-nul": "{}\0",
        "raw-nul": '"\0"',
        "raw-newline": '"\n"',
        "raw-unit-separator-in-key": '{"\x1f":1}',
        "unknown-escape": r'"\x41"',
        "short-unicode-escape": r'"\u41"',
        "signed-unicode-escape": r'"\u+041"',
        "capital-unicode-escape": r'"\U0041"',
        "unclosed-string": '"a',
        "unclosed-escape": '"\\',
        "unclosed-array": "[1",
        "unclosed-object": '{"a":1',
        "mismatched-array": "[1}",
        "mismatched-object": '{"a":1]',
        "trailing-comma-in-array": "[1,]",
        "trailing-comma-in-object": '{"a":1,}',
        "leading-comma": "[,1]",
        "missing-comma": "[1 2]",
        "missing-colon": '{"a" 1}',
        "missing-value": '{"a":}',
        "unquoted-key": "{a:1}",
        "number-as-key": "{1:1}",
        "single-quotes": "'a'",
        "comment": "[1/**/]",
        "cut-literal": "tru",
        "misspelt-literal": "nulL",
        "utf16": "{}".encode("utf-16-le"),
        "syntax-before-float": "[x,1.5]",
    },
    "invalid_utf8": {
        "stray-byte": b'"\xff"',
        "overlong": b'"\xc0\xaf"',
        "cut-sequence": b'"\xe2\x82"',
        "encoded-surrogate": b'"\xed\xa0\x80"',
        "beyond-unicode": b'"\xf4\x90\x80\x80"',
        "stray-byte-in-key": b'{"\x80":1}',
        "utf8-before-syntax": b'[,"\xff"]',
    },
    "lone_surrogate": {
        "lone-high": r'"\ud800"',
        "lone-low": r'"\udfff"',
        "reversed-pair": r'"\udc00\ud800"',
        "two-highs": r'"\ud800\udbff"',
        "high-then-letter": r'"\udbffx"',
        "high-then-escape": r'"\ud800\u0041"',
        "high-then-short-escape": r'"\ud800\n"',
        "high-then-past-the-lows": r'"\ud800\ue000"',
        "lone-in-key": r'{"\ud800":1}',
    },
    "duplicate_key": {
        "duplicate": '{"a":1,"a":1}',
        "duplicate-apart": '{"a":1,"c":2,"b":3,"a":4}',
        "duplicate-empty-key": '{"":1,"":2}',
        "duplicate-by-escape": r'{"a":1,"\u0061":2}',
        "duplicate-by-short-escape": r'{"\n":1,"\u000A":2}',
        "duplicate-by-surrogates": '{"\U0001f600":1,"\\ud83d\\ude00":2}',
        "duplicate-nested": '[{"x":{"a":1,"a":2}}]',
        "duplicate-before-float": '[{"a":1,"a":2},1.5]',
    },
    "too_deep": {
        "scalar-at-depth-65": arrays(65, "0"),
        "member-at-depth-65": objects(65, "0"),
        "empty-array-at-depth-65": arrays(66),
        "empty-object-at-depth-65": objects(65, "{}"),
        "a-million-brackets": "[" * 1_000_000,
    },
    "too_large": {
        "size-past-limit": string_of(LIMIT + 1),
        "size-past-limit-in-multibyte": string_of(LIMIT + 1, "\U0001f600"),
        "size-past-limit-in-whitespace": "0".ljust(LIMIT + 1),
        "size-before-utf8": b"\xff" * (LIMIT + 1),
    },
}


def case(name, source, reason=None):
    raw = source.encode() if isinstance(source, str) else source
    canonical = oracle.confirm(name, lambda: oracle.canonicalize(raw), refused=reason)
    expect = {"reason": reason} if reason else {"bytes": pack(canonical)}
    return {"id": name, "row": "RESP-012", "input": pack(raw), "expect": expect}


def cases():
    for name, source in ACCEPTED.items():
        yield case(name, source)
    for reason, sources in REFUSED.items():
        for name, source in sources.items():
            yield case(name, source, reason)
