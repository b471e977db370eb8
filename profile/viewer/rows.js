// The rows of a call tree: one for each stack in each group, sorted by group and then by stack.
import {LANES, stackCount, tagSetCount} from './data.js';
import {addAmount, copyAmount, hasSamples} from './selection.js';

/** @typedef {import('./data.js').Dimension} Dimension */
/** @typedef {import('./selection.js').Selection} Selection */

/**
 * What a tree is made of. To be grouped, it must be a whole selection.
 * @typedef {Pick<Selection, 'byStack' | 'total'>} Samples
 */

/**
 * @typedef {object} Rows
 * @property {number} count
 * @property {Int32Array} stacks
 * @property {Int32Array} tagSets any one of the row's group
 * @property {Float64Array} runningSums at r, the amount of all the rows before row r
 */

/** @param {number} count */
function indexesBelow(count) {
    const indexes = new Int32Array(count);
    for (let index = 0; index < count; index++) indexes[index] = index;
    return indexes;
}

/**
 * Where the items of each key would start if they were sorted.
 * @param {Int32Array} items @param {Int32Array} keys of each item, or -1 to leave it out @param {number} keyCount
 */
function startsOfKeys(items, keys, keyCount) {
    const starts = new Int32Array(keyCount + 2);
    for (let at = 0; at < items.length; at++) starts[keys[items[at]] + 2]++;
    starts[1] = 0;
    for (let key = 2; key < starts.length; key++) starts[key] += starts[key - 1];
    return starts.subarray(1);
}

/** A stable counting sort. @param {Int32Array} items @param {Int32Array} keys @param {number} keyCount */
function sortByKey(items, keys, keyCount) {
    const sorted = new Int32Array(items.length), ends = startsOfKeys(items, keys, keyCount);
    for (let at = 0; at < items.length; at++) sorted[ends[keys[items[at]]]++] = items[at];
    return sorted;
}

/**
 * Numbers the combinations of values, in the order of the values.
 * @param {Dimension[]} dimensions @param {Uint8Array} passing the other tag sets get -1
 */
function groupsOfTagSets(dimensions, passing) {
    const groups = dimensions[0]?.column.slice() ?? Int32Array.of(0);
    let groupCount = dimensions[0]?.values.length ?? 1;
    for (const {column, values} of dimensions.slice(1)) {
        const outer = groups.slice();
        const sorted = sortByKey(sortByKey(indexesBelow(tagSetCount), column, values.length), outer, groupCount);
        groupCount = 0;
        for (let at = 0; at < tagSetCount; at++) {
            const set = sorted[at], before = at ? sorted[at - 1] : set;
            if (!at || outer[set] !== outer[before] || column[set] !== column[before]) groupCount++;
            groups[set] = groupCount - 1;
        }
    }
    for (let set = 0; set < groups.length; set++) if (!passing[set]) groups[set] = -1;
    return {groups, groupCount};
}

/** With no groups a row is a stack, and the selection has summed those already. @param {Samples} selection */
const wholeStacks = ({byStack}) => ({
    series: {
        count: stackCount,
        stacks: indexesBelow(stackCount),
        tagSets: new Int32Array(stackCount),
    },
    amounts: byStack,
    passing: Uint8Array.of(1),
});

/**
 * The indexes of the series, with their stacks in another order.
 * @param {Int32Array} stacks of each series, sorted @param {number[]} order
 */
function seriesInOrder(stacks, order) {
    const firsts = new Int32Array(stackCount), indexes = new Int32Array(stacks.length);
    for (let each = stacks.length; each--;) firsts[stacks[each]] = each;
    let at = 0;
    for (const stack of order) {
        for (let each = firsts[stack]; each < stacks.length && stacks[each] === stack; each++) indexes[at++] = each;
    }
    return indexes;
}

/**
 * Moves the groups together, and turns the amounts of their rows into running sums.
 * @param {Rows} rows @param {Int32Array} starts @param {Int32Array} ends @param {Int32Array} groups
 */
function closeGaps(rows, starts, ends, groups) {
    const {stacks, tagSets, runningSums: sums} = rows, someTagSet = new Int32Array(ends.length);
    for (let set = 0; set < groups.length; set++) if (groups[set] >= 0) someTagSet[groups[set]] = set;
    for (let group = 0; group < ends.length; group++) {
        const first = rows.count, size = ends[group] - starts[group], gap = (starts[group] - first) * LANES;
        if (!size) continue;
        stacks.copyWithin(first, starts[group], ends[group]);
        tagSets.fill(someTagSet[group], first, rows.count += size);
        for (let at = (first + 1) * LANES, end = at + size * LANES; at < end; at++) {
            sums[at] = sums[at - LANES] + sums[at + gap];
        }
    }
}

/**
 * A counting sort by group, which keeps the order of the stacks. Each group gets room for all its series, so that
 * their amounts are read only once, and in order.
 * @param {Samples} selection
 * @param {Dimension[]} dimensions of the groups
 * @param {Int32Array} lengths negative for a stack to leave out
 * @param {number[] | null} order of the stacks, unless it is that of their numbers
 * @returns {Rows}
 */
export function rowsOf(selection, dimensions, lengths, order) {
    const {series: {count, stacks: stackOf, tagSets: tagSetOf}, amounts, passing} =
        dimensions.length ? /** @type {Selection} */ (selection) : wholeStacks(selection);
    const {groups, groupCount} = groupsOfTagSets(dimensions, passing);
    const starts = startsOfKeys(tagSetOf, groups, groupCount), ends = starts.slice(), room = starts[groupCount];
    const stacks = new Int32Array(room), runningSums = new Float64Array((room + 1) * LANES);
    const lastStacks = new Int32Array(groupCount).fill(-1), indexes = order && seriesInOrder(stackOf, order);
    for (let at = 0; at < count; at++) {
        const each = indexes ? indexes[at] : at, stack = stackOf[each], group = groups[tagSetOf[each]];
        if (group < 0 || lengths[stack] < 0 || !hasSamples(amounts, each)) continue;
        if (lastStacks[group] === stack) {
            addAmount(runningSums, ends[group], amounts, each);
        } else {
            stacks[ends[group]++] = lastStacks[group] = stack;
            copyAmount(runningSums, ends[group], amounts, each);
        }
    }
    const rows = {count: 0, stacks, tagSets: new Int32Array(room), runningSums};
    closeGaps(rows, starts, ends, groups);
    return rows;
}
