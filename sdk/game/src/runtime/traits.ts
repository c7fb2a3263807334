import { checkKeys, limits } from "./limits.ts";
import type { Traits } from "./messages.ts";
import { describe, isPlain } from "./plain.ts";
import type { Shape } from "./shape.ts";

/** Checks a kind's options against its fields. */
export function traitsOf(kind: string, shape: Shape, options: unknown): Traits {
  const refuse = (why: string) => new TypeError(`kind "${kind}": ${why}`);
  if (!isPlain(options)) throw refuse(`its options are ${describe(options)}, not an object`);
  checkKeys(`option of kind "${kind}" named`, options, ["position", "owner", "private", "precision"]);
  const field = (option: string, name: unknown, type?: Shape["type"]): string => {
    if (typeof name !== "string") throw refuse(`${option} has ${describe(name)} in place of a field's name`);
    const member = shape.members?.get(name);
    if (!member) throw refuse(`${option} names "${name}", which is not one of its top-level fields`);
    if (type && member.type !== type) {
      throw refuse(`${option} names "${name}", whose default is ${describe(member.initial)}, not a ${type}`);
    }
    return name;
  };
  const fields = (option: string, type?: Shape["type"]): string[] => {
    const names = options[option] ?? [];
    if (!Array.isArray(names)) throw refuse(`${option} is ${describe(names)}, not an array of fields' names`);
    const twice = names.find((name, i) => names.indexOf(name) !== i);
    if (twice !== undefined) throw refuse(`${option} names "${twice}" twice`);
    return Array.from(names, (name) => field(option, name, type));
  };

  const position = fields("position", "number");
  if (options.position !== undefined && position.length !== 2 && position.length !== 3) {
    throw refuse(`position must name two or three fields, not ${position.length}`);
  }
  const owner = options.owner === undefined ? "" : field("owner", options.owner, "string");
  const secrets = fields("private");
  if (secrets.length > 0 && owner === "") {
    throw refuse("it has private fields and no owner: name the field that holds the actor who gets them");
  }
  const steps = options.precision ?? {};
  if (!isPlain(steps)) throw refuse(`precision is ${describe(steps)}, not an object such as { x: 0.1 }`);
  const precision = new Map<string, number>();
  for (const [name, step] of Object.entries(steps)) {
    field("precision", name, "number");
    const scale = typeof step === "number" ? Math.round(1 / step) : NaN;
    if (!(scale >= 1 && scale <= limits.scale && Math.abs(scale * Number(step) - 1) < 1e-9)) {
      throw refuse(
        `the precision of "${name}" is ${step}: give 1 divided by a whole number up to a billion, such as 1, 0.25 or 0.01`,
      );
    }
    precision.set(name, 1 / scale);
  }
  return { position, owner, private: secrets, precision };
}
