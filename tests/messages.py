"""Caffe's and TensorFlow's messages for the protobuf library, and TFRecord's framing."""

import struct

import crc32c
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

Field = descriptor_pb2.FieldDescriptorProto
# Each field is its number, name and type. A type in a list is repeated, and one in a tuple packed.
MESSAGES = {
    "Datum": [
        (1, "channels", "int32"),
        (2, "height", "int32"),
        (3, "width", "int32"),
        (4, "data", "bytes"),
        (5, "label", "int32"),
        (6, "float_data", ["float"]),
        (7, "encoded", "bool"),
    ],
    "BytesList": [(1, "value", ["bytes"])],
    "FloatList": [(1, "value", ("float",))],
    "Int64List": [(1, "value", ("int64",))],
    "Feature": [
        (1, "bytes_list", "BytesList"),
        (2, "float_list", "FloatList"),
        (3, "int64_list", "Int64List"),
    ],
    "FeatureEntry": [(1, "key", "string"), (2, "value", "Feature")],
    "Features": [(1, "feature", ["FeatureEntry"])],
    "FeatureList": [(1, "feature", ["Feature"])],
    "ListEntry": [(1, "key", "string"), (2, "value", "FeatureList")],
    "FeatureLists": [(1, "feature_list", ["ListEntry"])],
    "Example": [(1, "features", "Features")],
    "SequenceExample": [(1, "context", "Features"), (2, "feature_lists", "FeatureLists")],
}


def declare():
    file = descriptor_pb2.FileDescriptorProto(name="messages.proto")
    for name, fields in MESSAGES.items():
        message = file.message_type.add(name=name)
        for number, own_name, kind in fields:
            field = message.field.add(name=own_name, number=number, label=Field.LABEL_OPTIONAL)
            if not isinstance(kind, str):
                field.label = Field.LABEL_REPEATED
                field.options.packed = isinstance(kind, tuple)
                (kind,) = kind
            field.type = getattr(Field, f"TYPE_{kind.upper()}", Field.TYPE_MESSAGE)
            if kind in MESSAGES:
                field.type_name = f".{kind}"
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(name))


Datum, Example, SequenceExample = map(declare(), ["Datum", "Example", "SequenceExample"])


def checksum(data):
    crc = crc32c.crc32c(data)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def framed(payload):
    length = struct.pack("<Q", len(payload))
    return length + checksum(length) + payload + checksum(payload)


def payloads(file):
    while file:
        payload = file[12:][: struct.unpack_from("<Q", file)[0]]
        assert file.startswith(framed(payload))
        yield payload
        file = file[len(payload) + 16 :]
