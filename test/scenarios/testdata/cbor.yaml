# CBOR items in hexadecimal, and their values as JSON.

# Go and TypeScript both encode the value as these bytes.
both:
  "00": "0"
  "17": "23"
  "1818": "24"
  "190100": "256"
  "1a00010000": "65536"
  "1b0000000100000000": "4294967296"
  "1b001fffffffffffff": "9007199254740991"
  "20": "-1"
  "38ff": "-256"
  "3b001ffffffffffffe": "-9007199254740991"
  "fa47c35040": "100000.5"
  "fb3fb999999999999a": "0.1"
  "f4": "false"
  "f5": "true"
  "60": '""'
  "64efbbbf61": '"\ufeffa"'
  "66c3a9f09f8eb2": '"é🎲"'
  "80": "[]"
  "8301f68102": "[1, null, [2]]"
  "a2616101616280": '{"a": 1, "b": []}'

# Both decode these, which Go or a client may send.
decoded:
  "1b0000000000000001": "1"
  "1b0020000000000000": '"9007199254740992"'
  "3b001fffffffffffff": '"-9007199254740992"'
  "3bffffffffffffffff": '"-18446744073709551616"'
  "f93e00": "1.5"
  "f9c400": "-4"
  "f90001": "5.960464477539063e-08"
  "f7": "null"
  "f820": "null"
  "43010203": '"AQID"'
  "5f4101420203ff": '"AQID"'
  "7f6161626263ff": '"abc"'
  "6261ff": '"a\ufffd"'
  "9f019fffff": "[1, []]"
  "bf616101ff": '{"a": 1}'
  "c11a514b67b0": "1363896240"
  "a30101f502f603": '{"1": 1, "true": 2, "null": 3}'
  "a1410101": '{"AQ==": 1}'
  "a1810101": '{"gQE=": 1}'
  "a1a1a1616100000a": '{"oaFhYQAA": 10}'
