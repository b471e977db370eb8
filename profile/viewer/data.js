// Reads what profile/formats/html.c put into the page. docs/architecture.md describes the encoding.
import {byId} from './dom.js';

/**
 * @typedef {object} Recording
 * @property {string} name of the file, or of the files
 * @property {boolean} isMerged whether there are several
 * @property {string} program
 * @property {string} jvmName
 * @property {string} jvmVersion
 * @property {number} start in milliseconds since 1970, or 0 if unknown
 * @property {number} duration in nanoseconds, or 0 if unknown
 * @property {number} runs a diff shows their mean
 * @property {string} conditions that its samples had to meet to be in the page at all
 * @property {string} javaOnly what the recorder could not see, if it saw only Java frames
 * @property {string} warnings one on each line
 * @property {number} samples of all kinds
 * @property {[count: number, of: number, profile: string][]} broken stacks that could not be walked in full
 * @property {string} notes one on each line, of what leaves the figures whole
 * @property {string} allocationNote how uncertain the sites of allocations are, if the JVM's sampler is biased
 * @property {string} overhead what the profiler measured of its own cost, if it did
 */

/**
 * @typedef {object} Profile
 * @property {string} id
 * @property {string} title
 * @property {string} noun what was measured, as in "1.5 s less CPU"
 * @property {string} unit "ns", "bytes", or a plural noun such as "samples"
 * @property {{size: number, varies: boolean}[]} intervals of each recording; the size is in the unit, or 0
 * @property {string} unlike how the sides of a diff differ in the way that they measured, if they do
 * @property {number} types a bit for each frame type that it has
 * @property {number[]} total an amount
 * @property {number[]} [busy] the same without idle time, if it has any
 */

/** @typedef {[ms: number, type: string, thread: string, text: string]} Mark */

/**
 * A time in which the program was held back for `ns`. It may stand for several pauses, and then names the longest.
 * @typedef {[from: number, to: number, ns: number, name?: string, longest?: number, count?: number]} Span
 */

/**
 * It has either spans, or parts and levels. A level is a time and the bytes of each part. Times are in microseconds.
 * @typedef {{title: string, spans?: Span[], parts?: string[], levels?: number[][], limit?: number}} Track
 */

/**
 * @typedef {object} About
 * @property {string} title
 * @property {string} version
 * @property {string} view the first view, in the form of the address
 * @property {number} minWidth frames below this share of the total are not drawn
 * @property {number} decimals the counts and weights of the series are so many powers of ten too large
 * @property {number} fewestSamples nor are those with fewer samples than this
 * @property {Recording[]} recordings one, or in a diff the later and then the earlier
 * @property {boolean} someStacks whether stacks were left out for their frames
 * @property {boolean} perSecond whether a diff divides each side by its duration
 * @property {Profile[]} profiles
 * @property {number} tick the step of time, in nanoseconds
 * @property {number} origin the time of tick 0, in milliseconds since 1970
 * @property {number} tickCount 0 if samples have no times
 * @property {number} eventCount all user events, even those that have no mark
 * @property {Mark[]} marks
 * @property {{text: string, stack: string[]}[][]} deadlocks the threads of each
 * @property {Track[]} tracks
 * @property {import('./findings.js').Finding[]} findings largest first
 * @property {{names: import('./request_data.js').RequestName[], texts: string[], reasons: string[]}} requests
 * @property {string[]} frameTypes
 * @property {string[]} names
 * @property {string} owners for each name: `o` for the user's own code, `j` the JDK's, `l` a library's, or else `-`
 * @property {number} tagSetCount
 * @property {{key: string, values: string[]}[]} dimensions
 */

/**
 * Something to group or filter by. Value 0 is empty: the sample has none.
 * @typedef {{key: string, values: string[], column: Int32Array}} Dimension
 */

/** @type {About} */
export const about = JSON.parse(byId('about').textContent);

export const isDiff = about.recordings.length === 2;
export const {tickCount, tagSetCount} = about;

/** An amount is a weight in the profile's unit and a count of samples, for each recording. */
export const LANES = 2 * about.recordings.length;

/** A frame is the index of its name, shifted left by this, plus the index of its type. */
export const TYPE_BITS = 4, TYPE_MASK = (1 << TYPE_BITS) - 1;

/** In the place of a point's count, it says that the point's scale comes first. */
const SPREAD_MARK = 1;

/** Reads numbers of five bits a character, low bits first. */
export class NumberReader {
    /** @param {string} id of the element that holds them */
    constructor(id) {
        this.text = byId(id).textContent;
        this.at = 0;
    }

    next() {
        let digit = this.text.charCodeAt(this.at++) - 63, value = digit & 31;
        for (let scale = 32; digit >= 32; scale *= 32) {
            digit = this.text.charCodeAt(this.at++) - 63;
            value += (digit & 31) * scale;
        }
        return value;
    }
}

function readNames() {
    let name = '';
    return about.names.map(entry => name = name.slice(0, entry.charCodeAt(0) - 32) + entry.slice(1));
}

function readStacks() {
    const reader = new NumberReader('stacks'), count = reader.next();
    const starts = new Int32Array(count + 1), all = new Int32Array(reader.next());
    for (let stack = 0, previous = 0, at = 0; stack < count; stack++) {
        const start = at;
        for (let shared = reader.next(); shared > 0; shared--) all[at++] = all[previous++];
        for (let retyped = reader.next(), place = start; retyped > 0; retyped--) {
            const entry = reader.next();
            place += entry >> TYPE_BITS;
            all[place] = all[place] & ~TYPE_MASK | entry & TYPE_MASK;
        }
        for (let added = reader.next(), name = at > start ? all[at - 1] >> TYPE_BITS : 0; added > 0; added--) {
            const entry = reader.next(), zigzag = entry >> TYPE_BITS;
            name += zigzag >> 1 ^ -(zigzag & 1);
            all[at++] = name << TYPE_BITS | entry & TYPE_MASK;
        }
        previous = start;
        starts[stack + 1] = at;
    }
    return {starts, frames: all};
}

/** Sorted. */
export const names = readNames();

/**
 * Stack s is frames[starts[s]] up to the next stack's start, root first. `findOrigins` gives each frame's place in
 * the recorded stacks, unless these are those.
 * @typedef {{starts: Int32Array, frames: Int32Array, findOrigins?: () => Int32Array}} Stacks
 */

/** Sorted by names. @type {Stacks} */
export const recordedStacks = readStacks();
export const stackCount = recordedStacks.starts.length - 1;

/** The stacks as the user's steps have left them. A stack keeps its number. */
export let {starts: stackStarts, frames, findOrigins} = recordedStacks;

/** @param {Stacks} stacks */
export function useStacks(stacks) {
    ({starts: stackStarts, frames, findOrigins} = stacks);
}

export const hasLines = Boolean(byId('lines'));

/** The line of each recorded frame, or 0. */
export function readLines() {
    const reader = new NumberReader('lines'), {starts} = recordedStacks, lines = new Int32Array(starts[stackCount]);
    for (let stack = 0; stack < stackCount; stack++) {
        const start = starts[stack], shared = reader.next();
        if (shared) lines.copyWithin(start, starts[stack - 1], starts[stack - 1] + shared);
        for (let at = start - 1, gap; (gap = reader.next());) lines[at += gap] = reader.next();
        for (let at = start + shared; at < starts[stack + 1]; at++) lines[at] = reader.next();
    }
    return lines;
}

const isClassType = about.frameTypes.map(type => type.startsWith('Class'));

/**
 * Where the frame that has a stack's self lies in `frames`. That is the last, but for the class that ends the stack
 * of an allocation or a lock.
 * @param {number} stack
 */
export function topOfStack(stack) {
    const last = stackStarts[stack + 1] - 1;
    return last > stackStarts[stack] && isClassType[frames[last] & TYPE_MASK] ? last - 1 : last;
}

/** @type {Map<string, Dimension>} */
const dimensionsRead = new Map();

/** A key that the recording lacks gives a dimension in which no sample has a value. @param {string} key */
export function dimensionOf(key) {
    let dimension = dimensionsRead.get(key);
    if (dimension) return dimension;
    const index = about.dimensions.findIndex(each => each.key === key);
    dimension = {key, values: about.dimensions[index]?.values ?? [''], column: new Int32Array(tagSetCount)};
    if (index >= 0) {
        const reader = new NumberReader(`dimension-${index}`);
        for (let set = 0; set < tagSetCount;) {
            const value = dimension.column[set] = reader.next();
            set += value ? 1 : reader.next();
        }
    }
    dimensionsRead.set(key, dimension);
    return dimension;
}

/** The keys that are worth offering: those with a value, but no `state` or `reason` that all samples share. */
export const dimensionKeys =
    about.dimensions.filter(({key, values}) => values.length > (key === 'state' || key === 'reason' ? 2 : 1))
        .map(({key}) => key);

/** @param {string} key */
export const dimensionLabel = key => key.replace(/^label:/, '');

/** The plain name of each built-in category, and its entry in the legend: as a rule, and with colours by tier. */
export const CATEGORIES = new Map(Object.entries({
    gc: ['Garbage collection', 'Garbage collection'],
    jit: ['JIT compiler', 'JIT compiler'],
    vm: ['JVM', 'JVM'],
    safepoint: ['Safepoint', 'JVM'],
    native: ['Native', 'Native'],
    waiting: ['Waiting', 'Waiting'],
    unknown: ['Unknown', 'Unknown'],
    vtable_stubs: ['Virtual call dispatch', 'Java'],
    c2i_adapter: ['Calls to and from the interpreter', 'Java'],
    Interpreter: ['Java, interpreted', 'Java', 'Interpreted'],
    c1_comp: ['Java, compiled by C1', 'Java', 'C1'],
    c2_comp: ['Java, compiled by C2', 'Java', 'C2'],
    compiled: ['Java, compiled', 'Java', 'Compiled'],
    aot_comp: ['Java, compiled ahead of time', 'Java', 'AOT'],
    class_init: ['Static initialisers', 'Class loading'],
    class_load: ['Loading classes', 'Class loading'],
    class_resolve: ['Resolving classes', 'Class loading'],
    class_verify: ['Verifying classes', 'Class loading'],
    lambda_init: ['Linking lambdas', 'Class loading'],
}));

/** @param {string} key @param {string} value */
export const plainValue = (key, value) => (key === 'category' && CATEGORIES.get(value)?.[0]) || value;

/** @param {Dimension} dimension @param {number} value */
export const valueLabel = ({key, values}, value) => plainValue(key, values[value]) || `no ${dimensionLabel(key)}`;

/** As a graph shows it. @param {Dimension} dimension @param {number} value */
export function groupName(dimension, value) {
    const {key, values} = dimension, label = valueLabel(dimension, value);
    return values[value] && /^(label:|span$|peer$)/.test(key) ? `${dimensionLabel(key)} = ${label}` : label;
}

/**
 * A series is the samples of one stack and one tag set; series are sorted by stack. Its points, from starts[s]
 * up to the next series' start, each sum its samples in one tick. A point of a long wait lies evenly over
 * 2 ** scales[p] ticks, and only the wait's first point has a count.
 * @param {Profile} profile
 */
function readSeries(profile) {
    const reader = new NumberReader(`profile-${profile.id}`);
    const count = reader.next(), points = reader.next(), usualWeight = reader.next();
    const stacks = new Int32Array(count), tagSets = new Int32Array(count), starts = new Int32Array(count + 1);
    const ticks = new Uint32Array(points), weights = new Float64Array(points), counts = new Float64Array(points);
    const scales = new Uint8Array(points), amounts = new Float64Array(count * LANES), sides = LANES / 2;
    for (let each = 0, point = 0, stack = 0; each < count; each++) {
        stacks[each] = stack += reader.next();
        const tagSetAndSide = reader.next(), lane = each * LANES + 2 * (tagSetAndSide % sides);
        tagSets[each] = tagSetAndSide / sides;
        for (let tick = 0, more = true; more; point++) {
            const entry = reader.next();
            let countAndMultiple = entry & 2 ? reader.next() : 3;
            if (countAndMultiple === SPREAD_MARK) {
                scales[point] = reader.next();
                countAndMultiple = reader.next();
            }
            more = (entry & 1) !== 0;
            ticks[point] = tick += Math.floor(entry / 4);
            amounts[lane + 1] += counts[point] = Math.floor(countAndMultiple / 2);
            amounts[lane] += weights[point] = countAndMultiple & 1 ? counts[point] * usualWeight : reader.next();
        }
        starts[each + 1] = point;
    }
    for (const numbers of about.decimals ? [amounts, weights, counts] : []) {
        for (let at = 0; at < numbers.length; at++) numbers[at] /= 10 ** about.decimals;
    }
    return {count, stacks, tagSets, amounts, starts, ticks, scales, weights, counts};
}

/** @type {Record<string, ReturnType<typeof readSeries>>} */
const seriesRead = {};

/** @param {Profile} profile */
export const seriesOf = profile => seriesRead[profile.id] ??= readSeries(profile);
