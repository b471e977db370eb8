// A selection as a tree: groups first, then frames, in either direction.
//
// No node exists until a view asks for it. The rows lie in one array, and a node is a run of that array, so its
// amount is the difference of two running sums. To find a node's children, its run is sorted by the next key and
// cut where the key changes. Stacks come sorted from the root, so in that direction only groups need the sort,
// and the cost of a graph follows what is drawn, not the size of the profile.
import {
    LANES, TYPE_BITS, about, dimensionLabel, dimensionOf, frames, names, stackCount, stackStarts, valueLabel,
} from './data.js';
import {addAmount, hasSamples} from './selection.js';

/** @typedef {import('./selection.js').Selection} Selection */
/** @typedef {import('./search.js').Search} Search */

/**
 * @typedef {object} TreeNode
 * @property {TreeNode | null} parent
 * @property {number} level 0 for the root
 * @property {number} key the index of a name, or of a group's value
 * @property {number} first its run of rows
 * @property {number} end
 * @property {TreeNode[]} [children]
 * @property {string} [type]
 * @property {{self: Float64Array, byType: Float64Array}} [details]
 */

const STACK_ENDED = -1;
const TYPE_MASK = (1 << TYPE_BITS) - 1;
const TYPE_PROBES = 21;

/**
 * The part of each stack that a tree reads. With a method, that starts at the method: at its outermost call for
 * callees and at its innermost for callers, so that recursion hides none of either.
 * @param {boolean} reversed @param {number | undefined} method
 */
function stackSpans(reversed, method) {
    const origins = new Int32Array(stackCount), lengths = new Int32Array(stackCount), step = reversed ? -1 : 1;
    for (let stack = 0; stack < stackCount; stack++) {
        let length = stackStarts[stack + 1] - stackStarts[stack];
        let origin = reversed ? stackStarts[stack + 1] - 1 : stackStarts[stack];
        if (method !== undefined) {
            for (; length && frames[origin] >> TYPE_BITS !== method; length--) origin += step;
            if (!length) length = -1;
        }
        origins[stack] = origin;
        lengths[stack] = length;
    }
    return {origins, lengths, step};
}

/**
 * The selected series as rows, with neighbours merged where the tree cannot tell them apart.
 * @param {Selection} selection @param {Int32Array[]} columns of the groups @param {Int32Array} lengths
 */
function mergedRows(selection, columns, lengths) {
    const {series, passing} = selection, most = columns.length ? series.count : stackCount;
    const stacks = new Int32Array(most), tagSets = new Int32Array(most), amounts = new Float64Array(most * LANES);
    let count = 0;
    for (let each = 0; each < series.count; each++) {
        const stack = series.stacks[each], tagSet = series.tagSets[each];
        if (!passing[tagSet] || lengths[stack] < 0 || !hasSamples(selection.amounts, each)) continue;
        let same = count > 0 && stacks[count - 1] === stack;
        for (let i = 0; same && i < columns.length; i++) same = columns[i][tagSet] === columns[i][tagSets[count - 1]];
        if (!same) {
            stacks[count] = stack;
            tagSets[count++] = tagSet;
        }
        addAmount(amounts, count - 1, selection.amounts, each);
    }
    return {count, stacks, tagSets, amounts};
}

export class CallTree {
    /**
     * @param {Selection} selection @param {string[]} groups @param {boolean} reversed
     * @param {number} [method] keeps only its callees or, reversed, its callers
     */
    constructor(selection, groups, reversed, method) {
        this.selection = selection;
        this.groups = groups.map(dimensionOf);
        this.columns = this.groups.map(({column}) => column);
        this.spans = stackSpans(reversed, method);
        this.stacksInOrder = !reversed && method === undefined;
        this.rows = mergedRows(selection, this.columns, this.spans.lengths);

        const {count} = this.rows;
        this.order = new Int32Array(count);
        for (let at = 0; at < count; at++) this.order[at] = at;
        this.runningSums = new Float64Array((count + 1) * LANES);
        this.sumRun(0, count);
        this.scratch = {
            keys: new Int32Array(count),
            order: new Int32Array(count),
            places: new Int32Array(Math.max(names.length, ...this.groups.map(({values}) => values.length)) + 1),
        };
        /** @type {TreeNode} */
        this.root = {parent: null, level: 0, key: 0, first: 0, end: count};
        if (method !== undefined) this.root = this.childrenOf(this.root)[0] ?? this.root;
    }

    /** @param {number} first @param {number} end */
    sumRun(first, end) {
        const {runningSums: sums, order, rows: {amounts}} = this;
        for (let at = first; at < end; at++) {
            for (let lane = 0; lane < LANES; lane++) {
                sums[(at + 1) * LANES + lane] = sums[at * LANES + lane] + amounts[order[at] * LANES + lane];
            }
        }
    }

    /**
     * Where a row's frame of some level is in `frames`, or STACK_ENDED.
     * @param {number} row @param {number} level
     */
    frameIndex(row, level) {
        const stack = this.rows.stacks[row], depth = level - 1 - this.columns.length, {spans} = this;
        return depth < spans.lengths[stack] ? spans.origins[stack] + spans.step * depth : STACK_ENDED;
    }

    /** @param {number} row @param {number} level */
    keyOf(row, level) {
        if (level <= this.columns.length) return this.columns[level - 1][this.rows.tagSets[row]];
        const index = this.frameIndex(row, level);
        return index === STACK_ENDED ? STACK_ENDED : frames[index] >> TYPE_BITS;
    }

    /** A counting sort, which keeps the order of equal keys. @param {TreeNode} node */
    sortRun({first, end, level}) {
        const {order, scratch: {keys, places, order: sorted}} = this, present = [];
        for (let at = first; at < end; at++) {
            keys[at] = this.keyOf(order[at], level + 1) - STACK_ENDED;
            if (!places[keys[at]]++) present.push(keys[at]);
        }
        if (present.length > 1) {
            let place = first;
            for (const key of Int32Array.from(present).sort()) {
                const size = places[key];
                places[key] = place;
                place += size;
            }
            for (let at = first; at < end; at++) sorted[places[keys[at]]++] = order[at];
            order.set(sorted.subarray(first, end), first);
            this.sumRun(first, end);
        }
        for (const key of present) places[key] = 0;
    }

    /** In the order of their keys, which for frames is that of their names. @param {TreeNode} node */
    childrenOf(node) {
        if (node.children) return node.children;
        const level = node.level + 1, {order} = this;
        if (!this.stacksInOrder || level <= this.columns.length) this.sortRun(node);
        node.children = [];
        for (let first = node.first, end; first < node.end; first = end) {
            const key = this.keyOf(order[first], level);
            end = firstWhere(first + 1, node.end, at => this.keyOf(order[at], level) !== key);
            if (key !== STACK_ENDED) node.children.push({parent: node, level, key, first, end});
        }
        return node.children;
    }

    /** @param {TreeNode} node */
    amountOf({first, end}) {
        const amount = [];
        for (let lane = 0; lane < LANES; lane++) {
            amount.push(this.runningSums[end * LANES + lane] - this.runningSums[first * LANES + lane]);
        }
        return amount;
    }

    /** @param {TreeNode} node */
    isFrame(node) {
        return node.level > this.columns.length;
    }

    /** @param {TreeNode} node */
    nameOf(node) {
        if (this.isFrame(node)) return names[node.key];
        if (!node.level) return 'all';
        const {key, values} = this.groups[node.level - 1], label = valueLabel(this.groups[node.level - 1], node.key);
        return values[node.key] && /^(label:|span$)/.test(key) ? `${dimensionLabel(key)} = ${label}` : label;
    }

    /**
     * The usual type of a frame, judged from evenly spaced samples. It only chooses a colour.
     * @param {TreeNode} node
     */
    typeOf(node) {
        if (node.type !== undefined) return node.type;
        const sums = this.runningSums, votes = about.frameTypes.map(() => 0);
        const probes = node.end - node.first > 1 ? TYPE_PROBES : 1;
        const [low, high] = [sums[node.first * LANES], sums[node.end * LANES]];
        for (let probe = 0, at = node.first; probe < probes; probe++) {
            const sum = low + (high - low) * (probe + 0.5) / probes;
            at = firstWhere(at, node.end - 1, each => sums[(each + 1) * LANES] > sum);
            votes[frames[this.frameIndex(this.order[at], node.level)] & TYPE_MASK]++;
        }
        return node.type = about.frameTypes[votes.indexOf(Math.max(...votes))];
    }

    /** A frame's amount on top of the stack, and its amount by frame type. @param {TreeNode} node */
    detailsOf(node) {
        if (node.details) return node.details;
        const self = new Float64Array(LANES), byType = new Float64Array(about.frameTypes.length * LANES);
        const {stacks, amounts} = this.rows;
        for (let at = node.first; at < node.end && this.isFrame(node); at++) {
            const row = this.order[at], index = this.frameIndex(row, node.level);
            addAmount(byType, frames[index] & TYPE_MASK, amounts, row);
            if (index === stackStarts[stacks[row] + 1] - 1) addAmount(self, 0, amounts, row);
        }
        return node.details = {self, byType};
    }

    /** @param {TreeNode} node @param {Search} search */
    isMatch(node, search) {
        return this.isFrame(node) && search.names[node.key] === 1;
    }

    /**
     * The part of a node whose stacks hold a match.
     * @param {TreeNode} node @param {Search} search
     */
    matchedAmount(node, search) {
        const sum = new Float64Array(LANES), {stacks, amounts} = this.rows;
        for (let at = node.first; at < node.end; at++) {
            if (search.stacks[stacks[this.order[at]]]) addAmount(sum, 0, amounts, this.order[at]);
        }
        return sum;
    }

    /** The node at the end of a path, or the last one on it that this tree has. @param {number[]} path */
    follow(path) {
        let node = this.root;
        for (const key of path) {
            const child = this.childrenOf(node).find(each => each.key === key);
            if (!child) break;
            node = child;
        }
        return node;
    }

    /** The nodes from below the root down to this one. @param {TreeNode} node */
    lineTo(node) {
        const line = [];
        for (let each = node; each !== this.root && each.parent; each = each.parent) line.push(each);
        return line.reverse();
    }
}

/**
 * The first index that passes a test which all later ones pass too, or `end`.
 * @param {number} first @param {number} end @param {(index: number) => boolean} passes
 */
export function firstWhere(first, end, passes) {
    while (first < end) {
        const middle = (first + end) >>> 1;
        if (passes(middle)) end = middle;
        else first = middle + 1;
    }
    return first;
}
