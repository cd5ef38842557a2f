// Numbers and dates as the screens show them, and numbers as people type and paste them.

const MONTHS = "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec".split(" ");
const formats = [0, 1, 2, 3].map((places) => new Intl.NumberFormat("en", { maximumFractionDigits: places }));
const cents = new Intl.NumberFormat("en", { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const COMMA_IS_DECIMAL = (1.5).toLocaleString().includes(",");
const BLANK = "–";

const shown = (format, value) => (value == null ? BLANK : format.format(value).replace(/^-0$/, "0").replace("-", "−"));
export const number = (value, places = 0) => shown(formats[places], value);
export const units = (value) => number(value, 3);
export const estimate = (value) => number(value, Math.abs(value) < 9.95 ? 1 : 0);
export const price = (value) => shown(cents, value);
export const percent = (share, places = 0) => (share == null ? BLANK : `${number(100 * share, places)}%`);
export const signed = (value, format = number) => (value > 0 && /[1-9]/.test(format(value)) ? "+" : "") + format(value);
export const counted = (count, one, many = `${one}s`) => `${units(count)} ${count === 1 ? one : many}`;
export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);
export const heading = (name) => (/^(sku|id|ean|upc)$/i.test(name) ? name.toUpperCase() : capital(name.replaceAll("_", " ")));

export const month = (iso) => `${MONTHS[iso.slice(5, 7) - 1]} ${iso.slice(0, 4)}`;
export const day = (iso) => (iso ? `${Number(iso.slice(8, 10))} ${MONTHS[iso.slice(5, 7) - 1]}` : BLANK);
export const date = (iso) => (iso ? `${day(iso)} ${iso.slice(0, 4)}` : BLANK);
export const daysBetween = (from, to) => Math.round((Date.parse(to) - Date.parse(from)) / 864e5);
export const daysAfter = (iso, days) => new Date(Date.parse(iso) + days * 864e5).toISOString().slice(0, 10);

// A time, on the reader's own clock.
export function moment(iso) {
  const local = new Date(Date.parse(iso) - new Date(iso).getTimezoneOffset() * 6e4).toISOString();
  return `${date(local)}, ${local.slice(11, 16)}`;
}

export function duration(days) {
  if (days == null) return BLANK;
  if (days < 21) return counted(Math.round(days), "day");
  return days < 365 ? counted(Math.round(days / 7), "week") : "Over a year";
}

// 1200, 1,200, 1 200, 1.200,50 and 12,5 are all read. 1.200 is refused where it could mean two things.
export function parseNumber(text) {
  const plain = text.replace(/[\s'’]/g, "").replace("−", "-");
  const [, sign, digits] = plain.match(/^([+-]?)(.*)$/);
  if (COMMA_IS_DECIMAL && /^[1-9]\d{0,2}[.,]\d{3}$/.test(digits)) {
    throw new Error(`“${text}” can be read in two ways. Type it with no thousands separator.`);
  }
  if (/^[1-9]\d{0,2}(,\d{3})+(\.\d+)?$/.test(digits)) return Number(sign + digits.replaceAll(",", ""));
  if (/^(\d+[.,]?\d*|[.,]\d+)$/.test(digits)) return Number(sign + digits.replace(",", "."));
  if (/^[1-9]\d{0,2}(\.\d{3})+(,\d+)?$/.test(digits)) return Number(sign + digits.replaceAll(".", "").replace(",", "."));
  throw new Error(`“${text}” is not a number.`);
}

// What was typed over a cell: { value } for a number, { percent } for a change such as +10%, and {} for nothing.
export function parseEntry(text) {
  const typed = text.trim();
  if (!typed) return {};
  if (/^[+−-].*%$/.test(typed)) return { percent: parseNumber(typed.slice(0, -1)) };
  if (/^[+−-]|%$/.test(typed)) throw new Error(`For “${typed}”, type the amount itself, or a change such as +10%.`);
  return { value: parseNumber(typed) };
}
