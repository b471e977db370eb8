// A method's cost by the line that it was in.
import {amountCell, sideCells, sideHeadings} from './cells.js';
import {LANES, TYPE_BITS, findOrigins, frames, readLines, stackCount, stackStarts, topOfStack} from './data.js';
import {element, holding} from './dom.js';
import {List} from './list.js';
import {addAmount, amountAt, hasSamples} from './selection.js';

/** @typedef {import('./selection.js').Selection} Selection */

/** @type {Int32Array | undefined} */
let recordedLines;

/** A stack counts once for a line, however it recurses. @param {Selection} selection @param {number} method */
function costByLine({byStack}, method) {
    const lines = recordedLines ??= readLines(), origins = findOrigins?.();
    /** @type {Map<number, {line: number, self: Float64Array, total: Float64Array, lastStack: number}>} */
    const costs = new Map();
    for (let stack = 0; stack < stackCount; stack++) {
        if (!hasSamples(byStack, stack)) continue;
        for (let at = stackStarts[stack]; at < stackStarts[stack + 1]; at++) {
            if (frames[at] >> TYPE_BITS !== method) continue;
            const line = lines[origins ? origins[at] : at];
            const cost = costs.get(line) ??
                {line, self: new Float64Array(LANES), total: new Float64Array(LANES), lastStack: -1};
            if (cost.lastStack !== stack) addAmount(cost.total, 0, byStack, stack);
            if (at === topOfStack(stack)) addAmount(cost.self, 0, byStack, stack);
            cost.lastStack = stack;
            costs.set(line, cost);
        }
    }
    return [...costs.values()].sort((a, b) => a.line - b.line);
}

export class LineCosts {
    constructor() {
        this.list = new List('grid', 'Lines', () => false);
        this.element = holding('section.by-line', this.list.element);
    }

    /** Its shares are of the method's total. @param {Selection} selection @param {number} method */
    show(selection, method) {
        const costs = costByLine(selection, method), whole = amountAt(selection.byMethod().total, method);
        this.element.hidden = !costs.some(({line}) => line);
        this.list.show({
            heading: [holding('span.amount', 'Self'), holding('span.amount', 'Total'), holding('span.name', 'Line'),
                ...sideHeadings('Total')],
            count: costs.length,
            make: (first, end) => costs.slice(first, end).map(({line, self, total}) =>
                holding('div.line', amountCell(self, whole), amountCell(total, whole),
                    element('span.name', {role: 'gridcell'}, line ? String(line) : 'not known'), ...sideCells(total))),
        });
    }
}
