// The samples of each pool and thread, and how they lie over time.
import {about, dimensionOf, seriesOf, tagSetCount} from './data.js';
import {passingTagSets} from './selection.js';
import {state} from './state.js';
import {keptStacks} from './steps.js';

/** @typedef {import('./charts.js').Bins} Bins */
/** @typedef {ReturnType<typeof seriesOf>} Series */

/**
 * @typedef {object} Lane
 * @property {string} name
 * @property {number[]} tagSets
 * @property {number} busy the weight that is not idle
 * @property {Lane[]} threads of a pool
 */

/** The weight of each tag set, or -1 if it has no series that counts. @param {Series} series */
function weightsOfTagSets({count, stacks, tagSets, amounts}) {
    const weights = new Float64Array(tagSetCount).fill(-1), kept = keptStacks;
    for (let each = 0; each < count; each++) {
        if (kept && !kept[stacks[each]]) continue;
        weights[tagSets[each]] = Math.max(0, weights[tagSets[each]]) + amounts[2 * each];
    }
    return weights;
}

/**
 * The pools, busiest first.
 * @param {import('./data.js').Profile} profile @param {import('./state.js').Filter[]} filters
 */
export function poolsOf(profile, filters) {
    const weights = weightsOfTagSets(seriesOf(profile)), passing = passingTagSets(filters);
    const [pool, thread, reason] = ['pool', 'thread', 'reason'].map(dimensionOf), idle = reason.values.indexOf('idle');
    /** @param {string} name @returns {Lane} */
    const newLane = name => ({name, tagSets: [], busy: 0, threads: []});
    const pools = pool.values.map(name => newLane(name || 'no pool'));
    /** A rule can put the samples of one thread into several pools. @type {Lane[][]} */
    const threads = pools.map(() => []);
    for (let set = 0; set < tagSetCount; set++) {
        if (!passing[set] || weights[set] < 0) continue;
        const inPool = pool.column[set], number = thread.column[set];
        const lane = threads[inPool][number] ??= newLane(thread.values[number] || 'no thread');
        lane.tagSets.push(set);
        pools[inPool].tagSets.push(set);
        if (reason.column[set] !== idle) lane.busy += weights[set];
    }
    const byName = new Intl.Collator('en', {numeric: true});
    pools.forEach((lane, index) => {
        lane.threads = Object.values(threads[index]).sort((a, b) => byName.compare(a.name, b.name));
        lane.busy = lane.threads.reduce((sum, {busy}) => sum + busy, 0);
    });
    return pools.filter(lane => lane.threads.length).sort((a, b) => b.busy - a.busy);
}

/**
 * Visits each bin that a lane has weight in, once for each point. Where the wall-clock sampler took fewer
 * samples, one stands for several bins of its thread's time, and so it lies over those before it.
 * @param {Series} series @param {Lane[]} lanes that share no samples @param {Bins} bins
 * @param {(lane: number, bin: number, each: number, weight: number) => void} visit
 */
function visitBins(series, lanes, bins, visit) {
    const {starts, ticks, scales, weights, stacks, tagSets} = series, {origin, step, count} = bins;
    const {values, column} = dimensionOf('thread'), isWall = state.profile === 'wall', kept = keptStacks;
    const isSingle = values.map(name => isWall && / tid=\d+$/.test(name));
    const laneOf = new Int32Array(tagSetCount).fill(-1);
    lanes.forEach((lane, index) => lane.tagSets.forEach(set => laneOf[set] = index));
    for (let each = 0; each < series.count; each++) {
        const lane = laneOf[tagSets[each]];
        if (lane < 0 || (kept && !kept[stacks[each]])) continue;
        const isOneThread = isWall && isSingle[column[tagSets[each]]];
        for (let point = starts[each]; point < starts[each + 1]; point++) {
            const covered = 1 << scales[point], stoodFor = isOneThread ? weights[point] / about.tick : 0;
            const length = stoodFor > Math.max(covered, step) ? stoodFor : covered;
            const end = ticks[point] - origin + covered, start = end - length;
            if (length === 1) {
                if (start >= 0 && start < count * step) visit(lane, Math.floor(start / step), each, weights[point]);
                continue;
            }
            for (let bin = Math.max(Math.floor(start / step), 0); bin < count && bin * step < end; bin++) {
                const inside = Math.min(end, (bin + 1) * step) - Math.max(start, bin * step);
                visit(lane, bin, each, weights[point] * inside / length);
            }
        }
    }
}

/**
 * For each lane, the weight of reason r in bin b is at b * reasons + r.
 * @param {Series} series @param {Lane[]} lanes that share no samples @param {Bins} bins
 */
export function reasonsOverTime(series, lanes, bins) {
    const {values: {length}, column} = dimensionOf('reason'), {tagSets} = series, size = bins.count * length;
    const weights = new Float64Array(lanes.length * size);
    visitBins(series, lanes, bins,
        (lane, bin, each, weight) => weights[lane * size + bin * length + column[tagSets[each]]] += weight);
    return lanes.map((_, lane) => weights.subarray(lane * size, (lane + 1) * size));
}

/** The stack that has most of each bin, or -1. @param {Series} series @param {Lane} lane @param {Bins} bins */
export function stacksOverTime(series, lane, bins) {
    // Series are sorted by stack, so each bin meets its stacks one after another.
    const [best, last] = [0, 1].map(() => new Int32Array(bins.count).fill(-1));
    const [most, sums] = [0, 1].map(() => new Float64Array(bins.count));
    visitBins(series, [lane], bins, (_, bin, each, weight) => {
        if (last[bin] !== series.stacks[each]) sums[bin] = 0;
        last[bin] = series.stacks[each];
        if ((sums[bin] += weight) <= most[bin]) return;
        most[bin] = sums[bin];
        best[bin] = last[bin];
    });
    return best;
}
