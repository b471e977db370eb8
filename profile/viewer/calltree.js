// A selection as a tree: groups first, then frames, in either direction.
//
// No node exists until a view asks for it. The rows lie in one array, and a node is a run of that array, so its
// amount is the difference of two running sums. To find a node's children, its run is sorted by the next key and
// cut where the key changes. Rows come sorted by group and from the root, so in that direction nothing needs the
// sort, and the cost of a graph follows what is drawn.
import {packageOf} from './cells.js';
import {
    LANES, TYPE_BITS, TYPE_MASK, about, dimensionOf, findOrigins, frames, groupName, names, stackCount, stackStarts,
    topOfStack, valueLabel,
} from './data.js';
import {currentFolding, shownOrder} from './folding.js';
import {rowsOf} from './rows.js';

/** @typedef {import('./rows.js').Samples} Samples */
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
 * @property {Int32Array} [folded]
 * @property {{self: Float64Array, byType: Float64Array}} [details]
 */

const STACK_ENDED = -1;
const TYPE_PROBES = 15;

/**
 * The part of each stack that a tree reads. With a method, that starts at the method: at its outermost call for
 * callees and at its innermost for callers, so that recursion hides none of either.
 * @param {Int32Array} starts @param {boolean} reversed @param {number | undefined} method
 */
function stackSpans(starts, reversed, method) {
    const origins = new Int32Array(stackCount), lengths = new Int32Array(stackCount), step = reversed ? -1 : 1;
    for (let stack = 0; stack < stackCount; stack++) {
        let length = starts[stack + 1] - starts[stack];
        let origin = reversed ? starts[stack + 1] - 1 : starts[stack];
        if (method !== undefined) {
            for (; length && frames[origin] >> TYPE_BITS !== method; length--) origin += step;
            if (!length) length = -1;
        }
        origins[stack] = origin;
        lengths[stack] = length;
    }
    return {origins, lengths, step};
}

export class CallTree {
    /**
     * @param {Samples} selection @param {string[]} groups @param {boolean} reversed
     * @param {number} [method] keeps only its callees or, reversed, its callers
     */
    constructor(selection, groups, reversed, method) {
        this.selection = selection;
        this.groups = groups.map(dimensionOf);
        this.columns = this.groups.map(({column}) => column);
        this.isFromRoot = !reversed && method === undefined;
        const folding = currentFolding(!this.isFromRoot);
        this.places = folding?.places;
        this.spans = stackSpans(folding?.starts ?? stackStarts, reversed, method);
        // Groups can make ten times the rows, so it pays to sort the stacks once, and not the rows of each node.
        const isChanged = Boolean(folding || findOrigins);
        const order = this.isFromRoot && isChanged && groups.length ? shownOrder(folding) : null;
        this.stacksInOrder = order !== null || (this.isFromRoot && !isChanged);
        this.rows = rowsOf(selection, this.groups, this.spans.lengths, order);

        const {count} = this.rows, sortable = this.stacksInOrder ? 0 : count;
        this.scratch = {
            keys: new Int32Array(sortable),
            stacks: new Int32Array(sortable),
            amounts: new Float64Array(sortable * LANES),
            places: new Int32Array(names.length + 1),
        };
        /** @type {TreeNode} */
        this.root = {parent: null, level: 0, key: 0, first: 0, end: count};
        if (method !== undefined) this.root = this.childrenOf(this.root)[0] ?? this.root;
    }

    /** @param {Float64Array} sums @param {number} to @param {number} row */
    addRow(sums, to, row) {
        const {runningSums} = this.rows;
        for (let lane = 0; lane < LANES; lane++) {
            sums[to * LANES + lane] += runningSums[(row + 1) * LANES + lane] - runningSums[row * LANES + lane];
        }
    }

    /**
     * Where a row's frame of some level is in `frames`, or STACK_ENDED.
     * @param {number} row @param {number} level
     */
    frameIndex(row, level) {
        const stack = this.rows.stacks[row], depth = level - 1 - this.columns.length, {spans} = this;
        if (depth >= spans.lengths[stack]) return STACK_ENDED;
        const at = spans.origins[stack] + spans.step * depth;
        return this.places ? this.places[at] : at;
    }

    /** @param {number} row @param {number} level */
    keyOf(row, level) {
        if (level <= this.columns.length) return this.columns[level - 1][this.rows.tagSets[row]];
        const index = this.frameIndex(row, level);
        return index === STACK_ENDED ? STACK_ENDED : frames[index] >> TYPE_BITS;
    }

    /** A counting sort by the next frame. @param {TreeNode} node */
    sortRun({first, end, level}) {
        const {keys, places} = this.scratch, present = [];
        for (let row = first; row < end; row++) {
            keys[row] = this.keyOf(row, level + 1) - STACK_ENDED;
            if (!places[keys[row]]++) present.push(keys[row]);
        }
        let place = 0;
        for (const key of Int32Array.from(present).sort()) {
            const size = places[key];
            places[key] = place;
            place += size;
        }
        if (present.length > 1) this.moveRows(first, end);
        for (const key of present) places[key] = 0;
    }

    /**
     * The rows themselves move, not an index of them, so that later passes read memory in order.
     * @param {number} first @param {number} end
     */
    moveRows(first, end) {
        const {rows, scratch: {keys, places, stacks, amounts}} = this, {runningSums} = rows;
        amounts.fill(0, 0, (end - first) * LANES);
        for (let row = first; row < end; row++) {
            const place = places[keys[row]]++;
            stacks[place] = rows.stacks[row];
            this.addRow(amounts, place, row);
        }
        rows.stacks.set(stacks.subarray(0, end - first), first);
        for (let at = first * LANES, from = 0; at < end * LANES; at++) {
            runningSums[at + LANES] = runningSums[at] + amounts[from++];
        }
    }

    /**
     * Most runs take all of their parent or only a few rows, so both are tried before a search.
     * @param {number} first @param {number} end of the parent @param {number} level @param {number} key
     */
    endOfRun(first, end, level, key) {
        if (this.keyOf(end - 1, level) === key) return end;
        let reach = 1;
        while (first + reach < end && this.keyOf(first + reach, level) === key) reach *= 2;
        const limit = Math.min(first + reach, end);
        return firstWhere(first + (reach >> 1) + 1, limit, row => this.keyOf(row, level) !== key);
    }

    /** In the order of their keys, which for frames is that of their names. @param {TreeNode} node */
    childrenOf(node) {
        if (node.children) return node.children;
        const level = node.level + 1;
        if (!this.stacksInOrder && level > this.columns.length) this.sortRun(node);
        node.children = [];
        for (let first = node.first, end; first < node.end; first = end) {
            const key = this.keyOf(first, level);
            end = this.endOfRun(first, node.end, level, key);
            if (key !== STACK_ENDED) node.children.push({parent: node, level, key, first, end});
        }
        return node.children;
    }

    /** @param {TreeNode} node */
    amountOf({first, end}) {
        const {runningSums: sums} = this.rows, from = first * LANES, to = end * LANES;
        const weight = sums[to] - sums[from], count = sums[to + 1] - sums[from + 1];
        if (LANES === 2) return [weight, count];
        return [weight, count, sums[to + 2] - sums[from + 2], sums[to + 3] - sums[from + 3]];
    }

    /** @param {TreeNode} node */
    isFrame(node) {
        return node.level > this.columns.length;
    }

    /** @param {TreeNode} node */
    nameOf(node) {
        if (this.isFrame(node)) return names[node.key];
        return node.level ? groupName(this.groups[node.level - 1], node.key) : 'all';
    }

    /** Without the package, or the label's key. @param {TreeNode} node */
    shortNameOf(node) {
        if (this.isFrame(node)) return names[node.key].slice(packageOf(names[node.key]).length);
        return node.level ? valueLabel(this.groups[node.level - 1], node.key) : this.nameOf(node);
    }

    /**
     * The usual type of a frame, judged from evenly spaced samples. It only chooses a colour.
     * @param {TreeNode} node @param {boolean} [isNarrow] a graph can have thousands of those, so one sample must do
     */
    typeOf(node, isNarrow = false) {
        if (isNarrow) {
            const middle = (node.first + node.end) >> 1;
            return about.frameTypes[frames[this.frameIndex(middle, node.level)] & TYPE_MASK];
        }
        if (node.type !== undefined) return node.type;
        const sums = this.rows.runningSums, votes = about.frameTypes.map(() => 0);
        const probes = Math.min(TYPE_PROBES, 2 * (node.end - node.first) - 1);
        const [low, high] = [sums[node.first * LANES], sums[node.end * LANES]];
        for (let probe = 0, at = node.first; probe < probes; probe++) {
            const sum = low + (high - low) * (probe + 0.5) / probes;
            at = firstWhere(at, node.end - 1, each => sums[(each + 1) * LANES] > sum);
            if (++votes[frames[this.frameIndex(at, node.level)] & TYPE_MASK] > probes / 2) break;
        }
        return node.type = about.frameTypes[votes.indexOf(Math.max(...votes))];
    }

    /** A frame's amount on top of the stack, and its amount by frame type. @param {TreeNode} node */
    detailsOf(node) {
        if (node.details) return node.details;
        const self = new Float64Array(LANES), byType = new Float64Array(about.frameTypes.length * LANES);
        for (let row = node.first; row < node.end && this.isFrame(node); row++) {
            const index = this.frameIndex(row, node.level);
            this.addRow(byType, frames[index] & TYPE_MASK, row);
            if (index === topOfStack(this.rows.stacks[row])) this.addRow(self, 0, row);
        }
        return node.details = {self, byType};
    }

    /** The names of the frames that are folded into a frame, in any of its stacks. @param {TreeNode} node */
    foldedInto(node) {
        if (node.folded) return node.folded;
        const found = new Set();
        const end = this.places && this.isFrame(node) ? node.end : 0;
        for (let row = node.first, last = 0, lastCount = 0; row < end; row++) {
            const first = this.frameIndex(row, node.level) + 1, count = this.frameIndex(row, node.level + 1) - first;
            // Neighbours mostly agree, and comparing is cheaper than the set.
            for (let depth = 0; depth < count; depth++) {
                const name = frames[first + depth] >> TYPE_BITS;
                if (depth >= lastCount || name !== frames[last + depth] >> TYPE_BITS) found.add(name);
            }
            last = first;
            lastCount = count;
        }
        return node.folded = Int32Array.from(found);
    }

    /** @param {TreeNode} node @param {Search} search */
    isMatch(node, search) {
        if (this.isFrame(node)) {
            return search.names[node.key] === 1 || this.foldedInto(node).some(name => search.names[name]);
        }
        return Boolean(search.groups.get(this.groups[node.level - 1]?.key)?.[node.key]);
    }

    /**
     * The part of a node that has a match in the node or beyond it. What lies between it and the root does not count.
     * @param {TreeNode} node @param {Search} search
     */
    matchedAmount(node, search) {
        const sum = new Float64Array(LANES), {stacks, tagSets} = this.rows, {origins, step} = this.spans;
        const groups = this.groups.slice(Math.max(0, node.level - 1))
            .map(({key, column}) => ({column, values: search.groups.get(key)}));
        const depth = Math.max(0, node.level - 1 - this.groups.length);
        const farthest = step > 0 ? search.innermost : search.outermost;
        for (let row = node.first; row < node.end; row++) {
            const match = farthest[stacks[row]];
            const start = origins[stacks[row]] + step * depth;
            let isMatched = match >= 0 && (match - (this.places ? this.places[start] : start)) * step >= 0;
            for (const {column, values} of groups) isMatched ||= Boolean(values?.[column[tagSets[row]]]);
            if (isMatched) this.addRow(sum, 0, row);
        }
        return sum;
    }

    /** The keys from below the root down to a node, as those of groups and those of frames. @param {TreeNode} node */
    pathTo(node) {
        const keys = this.lineTo(node).map(({key}) => key);
        return {values: keys.slice(0, this.groups.length), frames: keys.slice(this.groups.length)};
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
