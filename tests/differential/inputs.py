"""Random JSON, spelt in random ways and then, often, damaged."""

import json

CHARACTERS = (
    'aab"\\/ !#0Au\0\b\t\n\f\r\x1f\x7f\x80\u00e9\u0301\u2028\ud7ff\ue000\ufeff\uff20\uffff'
    "\U00010000\U0001f600\U0010ffff"
)
INTEGERS = [0, 1, -1, 200, 403, 2**31, 2**53 - 1, 1 - 2**53]
OUTSIDE_THE_PROFILE = [2**53, -(2**53), 2**64, 1.0, -0.0, 1e100, float("nan"), "\ud800", "\udc00"]
FRAGMENTS = [
    *(bytes([byte]) for byte in b'{}[],:"\\-+.eE019 \t\n\f\0\x7f\x80\xbf\xc0\xed\xf4\xff'),
    *(rb"\u", rb"\ud83d", rb"\ude00", rb"\u0061", b"\xef\xbb\xbf", b"-0", b"null", b'"a":0,'),
]


def text(rng):
    return "".join(rng.choices(CHARACTERS, k=rng.choice([0, 1, 1, 1, 2, 3, 12])))


def value(rng, levels=3):
    match rng.randrange(9 if levels else 5):
        case 0:
            return rng.choice([None, True, False, "true", "200"])
        case 1:
            return rng.choice(INTEGERS)
        case 2:
            return rng.choice(OUTSIDE_THE_PROFILE) if rng.random() < 0.1 else rng.randint(-99, 99)
        case 3 | 4:
            return text(rng)
        case 5:
            return [value(rng, levels - 1) for _ in range(rng.randrange(4))]
        case 6 if rng.random() < 0.1:
            return near_the_depth_limit(rng)
        case _:
            return members(rng, levels - 1)


def members(rng, levels=2):
    return {text(rng): value(rng, levels) for _ in range(rng.randrange(6))}


def near_the_depth_limit(rng):
    item = rng.choice([0, [], {}])
    for _ in range(rng.randint(60, 65)):
        item = [item] if rng.random() < 0.7 else {"b": item, "a": 0}
    return item


def spell_character(rng, character):
    if character == "/" and rng.random() < 0.5:
        return r"\/"
    if rng.random() < 0.8:
        return json.dumps(character, ensure_ascii=False)[1:-1]
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    return "".join("\\u" + rng.choice([unit, unit.upper()]) for unit in units)


def spell(rng, item):
    if isinstance(item, dict):
        pairs = list(item.items())
        if pairs and rng.random() < 0.005:
            pairs.append(rng.choice(pairs))
        rng.shuffle(pairs)
        spelt = "{" + ",".join(f"{spell(rng, k)}:{spell(rng, v)}" for k, v in pairs) + "}"
    elif isinstance(item, list):
        spelt = "[" + ",".join(spell(rng, element) for element in item) + "]"
    elif isinstance(item, str) and (len(item) < 13 or rng.random() < 0.1):
        spelt = '"' + "".join(spell_character(rng, character) for character in item) + '"'
    else:
        spelt = json.dumps(item)
    return spelt if rng.random() < 0.9 else rng.choice(" \t\r\n") + spelt + rng.choice(" \t\r\n")


def damage(rng, raw):
    start = rng.randrange(len(raw) + 1)
    end = start + rng.choice([0, 0, 1, 1, 2, 8])
    copied = rng.randrange(len(raw) + 1)
    filling = rng.choice([b"", rng.choice(FRAGMENTS), rng.randbytes(1), raw[copied : copied + 8]])
    return raw[:start] + filling + raw[end:]


def on_the_wire(rng, item):
    raw = spell(rng, item).encode(errors="surrogatepass")
    for _ in range(rng.choice([0, 0, 0, 1, 1, 3])):
        raw = damage(rng, raw)
    return raw


def edit_a_field(rng, fields):
    name = rng.choice(list(fields))
    old = fields[name]
    match rng.randrange(5):
        case 0:
            return {key: item for key, item in fields.items() if key != name}
        case 1:
            return {**fields, text(rng): value(rng, 0)}
        case 2 if isinstance(old, str):
            near = [old.upper(), old[:-1], old + "0", old[:-1] + "0", " " + old, "0" * len(old)]
            return {**fields, name: rng.choice(near)}
        case _:
            return {**fields, name: value(rng, 1)}


def perhaps_edited(rng, fields):
    return edit_a_field(rng, fields) if rng.random() < 0.25 else fields
