// Numbers, times and verdicts in words.
import { tag } from "./dom.js";

const NONE = "–";
const FLAGS = { shadow: "Shadow mode", too_late: "Marks late or misplaced", overflow: "Queue overflow" };
const TONES = { good: "good", defective: "bad", uninspected: "warn" };
// Why an interval is uninspected, by the reason's name. Any other name is shown as it is.
const CAUSES = {
  "": "Not recorded",
  starting: "The box was starting",
  stopped: "The box was stopped",
  inspector_silent: "The inspector ended during this billet",
  head_failed: "The head sent nothing usable",
  profiles_lost: "Profiles were lost",
  too_fast: "The line ran too fast",
  dirty_window: "The head's window was dirty",
  dim_laser: "The laser was too dim",
  dead_laser: "The head saw nothing",
  frozen_head: "The head repeated one profile",
  out_of_view: "The billet was partly out of view",
  wrong_section: "The cross-section was not the expected one",
  overload: "Inspection could not keep up",
  unknown_recipe: "The PLC asked for an unknown recipe",
  encoder_fault: "The travel was not measured reliably",
  reversal: "The line ran backwards",
  ends_unconfirmed: "Nothing confirmed the billet's ends",
  wrong_length: "The length was outside the recipe's range",
  unreadable_surface: "Too many points were missing or wrong",
  queue_lost: "The billet's marks were lost with the queue file",
};

export const fixed = (value, digits, unit = "") =>
  value == null ? NONE : `${(Number(value.toFixed(digits)) || 0).toFixed(digits)}${unit}`;
export const mm = (value, digits = 1) => fixed(value, digits, " mm");
export const metres = (valueMm) => fixed(valueMm / 1000, 2, " m");
export const percent = (share, digits = 1) => fixed(share == null ? null : 100 * share, digits, "%");
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const words = (name) => sentence(name.replaceAll("_", " "));
export const describeCause = ({ cause }) => CAUSES[cause] ?? words(cause);
export const piece = (billet) => billet.piece_id || NONE;
export const billetName = (billet) =>
  `Billet ${billet.billet}${billet.piece_id ? ` · ${billet.piece_id}` : ""}`;
export const depth = ({ floor_seen, depth_mm }) =>
  floor_seen ? mm(depth_mm) : depth_mm < 0.1 ? "floor hidden" : `over ${mm(depth_mm)}`;
export const judged = (show) => (billet) => (billet.verdict ? show(billet) : "");
export const verdict = (billet) => tag(words(billet.verdict ?? "no verdict yet"), TONES[billet.verdict]);
export const flags = (billet) =>
  Object.entries(FLAGS).map(([flag, name]) => billet[flag] && [" ", tag(name)]);

// The box's own time, as in its exports, wherever the browser is.
export const dayAndTime = (iso) => iso.slice(0, 19).replace("T", " ");
export const clock = (iso) => iso.slice(11, 19);
