// Where the frames of a graph lie, and which rows it opens on.
import {about, isDiff} from './data.js';
import {state} from './state.js';
import {samplesOf, sizeOf, weightBefore, weightOf} from './units.js';

/** @typedef {import('./calltree.js').CallTree} CallTree */
/** @typedef {import('./calltree.js').TreeNode} TreeNode */

/**
 * A box without a node stands for neighbours that are each too narrow to draw.
 * @typedef {{node: TreeNode | null, row: number, left: number, right: number, merged: TreeNode[]}} Box
 */

const NARROWEST_FRAME = 1;

/** @type {TreeNode[]} */
const NONE = [];

/** @param {import('./units.js').Amount} amount */
export function widthWeight(amount) {
    if (!isDiff || !state.widths) return sizeOf(amount);
    return state.widths === 'before' ? weightBefore(amount) : weightOf(amount);
}

/**
 * The boxes of each row from the root, left to right.
 * @param {CallTree} tree @param {TreeNode} focus @param {number} width
 * @param {number} fewestSamples that a frame must have to be drawn
 */
export function layOut(tree, focus, width, fewestSamples) {
    /** @type {Box[][]} */
    const rows = [tree.root, ...tree.lineTo(focus)]
        .map((node, row) => [{node, row, left: 0, right: width, merged: []}]);
    const scale = width / (widthWeight(tree.amountOf(focus)) || 1);
    const narrowest = Math.max(NARROWEST_FRAME, about.minWidth * width);
    for (;;) {
        /** @type {Box[]} */
        const boxes = [];
        for (const parent of rows[rows.length - 1]) {
            if (!parent.node) continue;
            let children = tree.childrenOf(parent.node);
            if (children.length && !tree.isFrame(children[0])) {
                children = children.map(node => ({node, weight: widthWeight(tree.amountOf(node))}))
                    .sort((a, b) => b.weight - a.weight).map(({node}) => node);
            }
            let left = parent.left;
            /** @type {Box | null} */
            let filler = null;
            for (const node of children) {
                const amount = tree.amountOf(node), size = scale * widthWeight(amount);
                if (size >= narrowest && samplesOf(amount) >= fewestSamples) {
                    boxes.push({node, row: rows.length, left, right: left + size, merged: NONE});
                    filler = null;
                } else if (size) {
                    if (!filler) boxes.push(filler = {node: null, row: rows.length, left, right: left, merged: []});
                    filler.right += size;
                    filler.merged.push(node);
                }
                left += size;
            }
        }
        if (!boxes.length) return rows;
        rows.push(boxes);
    }
}

/**
 * The row to put at the root's edge of the window: just short of the focus, or further if the stacks
 * neither branch nor end for most of a window.
 * @param {Box[][]} rows @param {number} focusRow @param {number} visibleRows
 */
export function openingRow(rows, focusRow, visibleRows) {
    const width = rows[0][0].right, ahead = Math.ceil(visibleRows / 2), start = Math.max(0, focusRow - 2);
    const wide = (/** @type {number} */ row) => (rows[row] ?? []).filter(box => box.right - box.left > width / 50);
    const covered = (/** @type {Box[]} */ boxes) => boxes.reduce((sum, box) => sum + box.right - box.left, 0);
    const trunks = wide(focusRow + 2);
    let row = focusRow + 2;
    while (trunks.length && wide(row).length <= trunks.length && covered(wide(row)) >= 0.8 * covered(trunks)) row++;
    return row - start < visibleRows - 2 ? start : row - ahead;
}
