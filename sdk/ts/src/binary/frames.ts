// Turns protobuf frames into the shape of their JSON form and back, by the schema, as the router does.

import {
  create,
  createFileRegistry,
  type DescEnum,
  type DescExtension,
  type DescField,
  type DescMessage,
  fromBinary,
  hasOption,
  toBinary,
} from "@bufbuild/protobuf";
import { isReflectMessage, type ReflectMessage, reflect } from "@bufbuild/protobuf/reflect";
import { base64Decode } from "@bufbuild/protobuf/wire";
import { type Duration, FileDescriptorSetSchema, file_google_protobuf_descriptor } from "@bufbuild/protobuf/wkt";
import { encode } from "cborg";
import type { Request, Response, Update } from "../wire.ts";
import { Reader } from "./cbor.ts";
import { schema } from "./schema.ts";

export interface Layout {
  number?: number;
  kind: string;
  fields?: string[];
  scales?: number[];
}

/**
 * An update as it comes. Fields are a list, since an object would not keep the order of names that are numbers, and
 * their values stay encoded, since edits apply to the encoding.
 */
export interface BinaryUpdate extends Omit<Update, "shown" | "patched"> {
  shown?: { handle?: number; id: string; kind: string; fields?: { name: string; value?: Uint8Array }[] }[];
  layouts?: Layout[];
  packed?: Uint8Array[];
  changed?: Uint8Array[];
}

const files = fromBinary(FileDescriptorSetSchema, base64Decode(schema));
files.file.unshift(file_google_protobuf_descriptor.proto);
export const registry = createFileRegistry(files);
const playRequest = registry.getMessage("roomd.v1.PlayRequest") as DescMessage;
const playResponse = registry.getMessage("roomd.v1.PlayResponse") as DescMessage;
const entityField = registry.getMessage("roomd.v1.Field");
const cborOption = registry.getExtension("roomd.v1.cbor") as DescExtension;

function isCbor(field: DescField): boolean {
  return hasOption(field, cborOption);
}

export function encodeFrame(frame: Request): Uint8Array<ArrayBuffer> {
  return toBinary(playRequest, build(playRequest, frame).message);
}

export function decodeFrame(data: Uint8Array): Omit<Response, "update"> & { update?: BinaryUpdate } {
  return plain(reflect(playResponse, fromBinary(playResponse, data))) as object;
}

function build(desc: DescMessage, values: object): ReflectMessage {
  const message = reflect(desc, create(desc), false);
  for (const field of desc.fields) {
    const value = Reflect.get(values, field.jsonName);
    if (value === undefined || value === null) continue;
    if (field.fieldKind === "message") {
      message.set(field, build(field.message, value));
    } else if (field.fieldKind === "map") {
      for (const [key, entry] of Object.entries(value)) message.get(field).set(key, entry);
    } else if (field.fieldKind === "list") {
      for (const item of value) message.get(field).add(item);
    } else {
      message.set(field, isCbor(field) ? encode(value) : value);
    }
  }
  return message;
}

function plain(message: ReflectMessage): unknown {
  if (message.desc.typeName === "google.protobuf.Duration") {
    const { seconds, nanos } = message.message as Duration;
    return Number(seconds) + nanos / 1e9;
  }
  const values: Record<string, unknown> = {};
  for (const field of message.fields) {
    if (message.isSet(field)) values[field.jsonName] = plainField(message, field);
  }
  return values;
}

function plainField(message: ReflectMessage, field: DescField): unknown {
  if (field.fieldKind === "map") return Object.fromEntries(message.get(field));
  if (field.fieldKind === "list") {
    return Array.from(message.get(field), (item) => (isReflectMessage(item) ? plain(item) : item));
  }
  if (field.fieldKind === "message") return plain(message.get(field));
  if (field.fieldKind === "enum") return enumName(field.enum, message.get(field));
  const value: unknown = message.get(field);
  if (value instanceof Uint8Array && field.parent !== entityField && isCbor(field)) return new Reader(value).value();
  return typeof value === "bigint" ? Number(value) : value;
}

/** Turns CLOSE_REASON_GAME_FAILED into game_failed. A value that this build does not know stays a number. */
function enumName(desc: DescEnum, number: number): string | number {
  return desc.value[number]?.localName.toLowerCase() ?? number;
}
