// The samples that pass the filters and lie in the range, and the sums that the views ask of them.
import {
    LANES, TYPE_BITS, dimensionOf, frames, names, seriesOf, stackCount, stackStarts, tagSetCount, topOfStack,
} from './data.js';
import {currentFolding} from './folding.js';
import {keptStacks} from './steps.js';

/** @typedef {import('./data.js').Profile} Profile */
/** @typedef {import('./state.js').Filter} Filter */
/** @typedef {import('./state.js').Ticks} Ticks */

/**
 * Which values of one dimension pass: any that a filter names, unless another rules it out.
 * @param {string} key @param {Filter[]} filters
 */
export function passingValues(key, filters) {
    /** @param {string} test */
    const named = test => filters.filter(each => each.key === key && each.test === test).map(each => each.value);
    const wanted = named('is'), unwanted = named('not');
    return dimensionOf(key).values
        .map(value => !unwanted.includes(value) && (!wanted.length || wanted.includes(value)));
}

/** @param {Filter[]} filters @returns {Uint8Array} 1 for each tag set that passes */
export function passingTagSets(filters) {
    const passing = new Uint8Array(tagSetCount).fill(1);
    for (const key of new Set(filters.map(filter => filter.key))) {
        const passes = passingValues(key, filters), {column} = dimensionOf(key);
        for (let set = 0; set < tagSetCount; set++) if (!passes[column[set]]) passing[set] = 0;
    }
    return passing;
}

/**
 * Adds one amount to another. An amount is LANES numbers; `to` and `from` count amounts.
 * @param {Float64Array} sums @param {number} to @param {Float64Array} amounts @param {number} from
 */
export function addAmount(sums, to, amounts, from) {
    // Not a loop: this runs for each of a million series.
    to *= LANES;
    from *= LANES;
    sums[to] += amounts[from];
    sums[to + 1] += amounts[from + 1];
    if (LANES === 2) return;
    sums[to + 2] += amounts[from + 2];
    sums[to + 3] += amounts[from + 3];
}

/**
 * Unlike adding, it does not wait for the memory that it writes to.
 * @param {Float64Array} copies @param {number} to @param {Float64Array} amounts @param {number} from
 */
export function copyAmount(copies, to, amounts, from) {
    to *= LANES;
    from *= LANES;
    copies[to] = amounts[from];
    copies[to + 1] = amounts[from + 1];
    if (LANES === 2) return;
    copies[to + 2] = amounts[from + 2];
    copies[to + 3] = amounts[from + 3];
}

/** @param {Float64Array} amounts @param {number} index */
export const amountAt = (amounts, index) => amounts.subarray(index * LANES, (index + 1) * LANES);

/**
 * A wait that began before a range has weight in it, but no count.
 * @param {ArrayLike<number>} amounts @param {number} index
 */
export const hasSamples = (amounts, index) =>
    amounts[index * LANES] + amounts[index * LANES + 1] + amounts[(index + 1) * LANES - 1] > 0;

/**
 * The amount of each series within a range.
 * @param {Profile} profile @param {Ticks | null} range
 */
export function amountsInRange(profile, range) {
    const series = seriesOf(profile);
    if (!range) return series.amounts;
    const {starts, ticks, scales, weights, counts} = series, [first, end] = range;
    const amounts = new Float64Array(series.amounts.length);
    for (let each = 0; each < series.count; each++) {
        let weight = 0, count = 0;
        for (let point = starts[each]; point < starts[each + 1]; point++) {
            const tick = ticks[point], length = 1 << scales[point];
            const inside = Math.min(tick + length, end) - Math.max(tick, first);
            if (inside <= 0) continue;
            weight += inside === length ? weights[point] : weights[point] * inside / length;
            if (tick >= first) count += counts[point];
        }
        amounts[each * LANES] = weight;
        amounts[each * LANES + 1] = count;
    }
    return amounts;
}

/**
 * @param {number[]} path the names of the first frames @param {boolean} reversed whether they begin at the top
 * @returns {Uint8Array} 1 for each stack that has them, and that no step has dropped
 */
export function stacksOnPath(path, reversed) {
    const folding = path.length ? currentFolding(reversed) : null, starts = folding?.starts ?? stackStarts;
    return new Uint8Array(stackCount).map((_, stack) => {
        const first = starts[stack], last = starts[stack + 1] - 1;
        return Number(keptStacks?.[stack] !== 0 && path.every((name, depth) => {
            const at = reversed ? last - depth : first + depth;
            return first + depth <= last && frames[folding ? folding.places[at] : at] >> TYPE_BITS === name;
        }));
    });
}

/**
 * The amounts, with none left for the series that lie outside a path.
 * @param {Profile} profile @param {Float64Array} amounts of each series
 * @param {{values: number[], frames: number[]}} path the values of the first groups, and the names of the first frames
 * @param {string[]} groups @param {boolean} reversed whether the frames begin at the top of the stack
 */
export function amountsOnPath(profile, amounts, path, groups, reversed) {
    const {count, stacks, tagSets} = seriesOf(profile), columns = groups.map(key => dimensionOf(key).column);
    const passingSets = new Uint8Array(tagSetCount)
        .map((_, set) => Number(path.values.every((value, level) => columns[level][set] === value)));
    const passingStacks = stacksOnPath(path.frames, reversed);
    const kept = new Float64Array(amounts.length);
    for (let each = 0; each < count; each++) {
        if (passingSets[tagSets[each]] && passingStacks[stacks[each]]) addAmount(kept, each, amounts, each);
    }
    return kept;
}

export class Selection {
    /** @param {Profile} profile @param {Float64Array} amounts of each series @param {Filter[]} filters */
    constructor(profile, amounts, filters) {
        this.series = seriesOf(profile);
        this.amounts = amounts;
        this.filters = filters;
        this.passing = passingTagSets(filters);
        this.byStack = new Float64Array(stackCount * LANES);
        /** Of those that do not pass, too. */
        this.byTagSet = new Float64Array(tagSetCount * LANES);
        const {series: {count, stacks, tagSets}, passing, byStack, byTagSet} = this;
        for (let each = 0; each < count; each++) {
            addAmount(byTagSet, tagSets[each], amounts, each);
            if (passing[tagSets[each]]) addAmount(byStack, stacks[each], amounts, each);
        }
        /** @type {ReturnType<typeof sumByMethod> | undefined} */
        this.methods = undefined;
        this.total = new Float64Array(LANES);
        for (let set = 0; set < tagSetCount; set++) if (passing[set]) addAmount(this.total, 0, byTagSet, set);
    }

    /** The amount of each value of a dimension, as if that one had no filter. @param {string} key */
    byValue(key) {
        const passing = passingTagSets(this.filters.filter(filter => filter.key !== key));
        const {values, column} = dimensionOf(key), sums = new Float64Array(values.length * LANES);
        for (let set = 0; set < tagSetCount; set++) if (passing[set]) addAmount(sums, column[set], this.byTagSet, set);
        return sums;
    }

    /** The same samples, for stacks that a step has changed. @returns {Selection} */
    forOtherFrames() {
        return Object.assign(Object.create(Selection.prototype), this, {methods: undefined});
    }

    byMethod() {
        return this.methods ??= sumByMethod(this.byStack);
    }
}

/**
 * The self and total amount of each name, and whether it is a method and not only an allocated or locked class.
 * A stack counts once for a method, however it recurses.
 *
 * Neighbouring stacks share most of their frames, so this walks them as a tree: a frame gathers its amount until a
 * stack no longer has it, and only then hands it to its name and its caller.
 * @param {Float64Array} byStack
 */
function sumByMethod(byStack) {
    const self = new Float64Array(names.length * LANES), total = new Float64Array(names.length * LANES);
    const isMethod = new Uint8Array(names.length), calls = new Int32Array(names.length);
    const all = frames, starts = stackStarts;
    let deepest = 0;
    for (let stack = 0; stack < stackCount; stack++) deepest = Math.max(deepest, starts[stack + 1] - starts[stack]);
    const open = new Int32Array(deepest), gathered = new Float64Array((deepest + 1) * LANES);
    for (let stack = 0, depth = 0; stack <= stackCount; stack++) {
        const start = starts[stack], length = stack < stackCount ? starts[stack + 1] - start : 0;
        if (stack < stackCount && (!length || !hasSamples(byStack, stack))) continue;
        let shared = 0;
        while (shared < depth && shared < length && all[start + shared] >> TYPE_BITS === open[shared]) shared++;
        for (; depth > shared; depth--) {
            if (!--calls[open[depth - 1]]) addAmount(total, open[depth - 1], gathered, depth);
            addAmount(gathered, depth - 1, gathered, depth);
            for (let lane = 0; lane < LANES; lane++) gathered[depth * LANES + lane] = 0;
        }
        if (!length) break;
        const top = topOfStack(stack);
        // The last shared frame may have been a class so far.
        for (let at = start + Math.max(0, shared - 1); at <= top; at++) isMethod[all[at] >> TYPE_BITS] = 1;
        for (; depth < length; depth++) calls[open[depth] = all[start + depth] >> TYPE_BITS]++;
        addAmount(gathered, depth, byStack, stack);
        addAmount(self, all[top] >> TYPE_BITS, byStack, stack);
    }
    return {self, total, isMethod};
}
