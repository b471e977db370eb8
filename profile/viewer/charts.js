// Two drawings of weight over time, bars and a heat map, behind one interface.
import {barParts, heatColour} from './colours.js';
import {about, dimensionOf, seriesOf} from './data.js';
import {fillSharp, themeColour} from './dom.js';
import {passingTagSets} from './selection.js';
import {state} from './state.js';
import {offsetText, roundQuantity, weightText} from './units.js';

/** @typedef {import('./state.js').Ticks} Ticks */

/**
 * Bin b begins at tick origin + b * step. The weight of its category c is weights[b * categories + c].
 * @typedef {{origin: number, step: number, count: number}} Bins
 * @typedef {{weights: Float64Array, totals: Float64Array, counts: Float64Array, peak: number}} Histogram
 */

/**
 * @typedef {object} Chart
 * @property {number} height
 * @property {Bins} bins
 * @property {(tick: number) => number} xOf
 * @property {(x: number, y: number) => Ticks} ticksAt the smallest range that can be selected there
 * @property {(x: number, y: number) => number} binAt
 * @property {(range: Ticks) => number[][]} areaOf rectangles, as left, top, right and bottom
 * @property {(context: CanvasRenderingContext2D, histogram: Histogram) => void} draw
 */

/** The strip above a chart, which holds the marks. */
export const MARKS_HEIGHT = about.marks.length ? 12 : 2;
const AXIS_HEIGHT = 18;

/** In milliseconds. */
const ROUND_TIMES = [10, 20, 50, 100, 200, 500,
    ...[1, 2, 5, 10, 20, 30].map(seconds => seconds * 1000),
    ...[1, 2, 5, 10, 20, 30, 60, 120, 360, 720, 1440].map(minutes => minutes * 60000)];

/** The shortest round time that is at least so long. Both are in ticks. @param {number} ticks */
const roundTime = ticks => ROUND_TIMES.map(ms => ms * 1e6 / about.tick).find(step => step >= ticks) ?? ticks;

/** Bins must be whole ticks, or some would hold more than others. @param {number} ticks */
const roundStep = ticks => Number.isInteger(roundTime(ticks)) ? roundTime(ticks) : Math.ceil(ticks);

/** @param {number} value @param {number} low @param {number} high */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/**
 * @param {import('./data.js').Profile} profile @param {import('./state.js').Filter[]} filters
 * @param {Uint8Array} stacks 1 for each that counts @param {Bins} bins
 */
export function histogramOf(profile, filters, stacks, {origin, step, count}) {
    const {starts, ticks, scales, tagSets, ...series} = seriesOf(profile), passing = passingTagSets(filters);
    const {values: {length: categories}, column} = dimensionOf(barParts().key);
    const weights = new Float64Array(count * categories), counts = new Float64Array(count);
    const {count: seriesCount, stacks: stackOf, weights: weightOf, counts: countOf} = series;
    for (let each = 0; each < seriesCount; each++) {
        if (!passing[tagSets[each]] || !stacks[stackOf[each]]) continue;
        const category = column[tagSets[each]];
        for (let point = starts[each]; point < starts[each + 1]; point++) {
            const start = ticks[point] - origin, first = Math.floor(start / step);
            if (first >= 0 && first < count) {
                counts[first] += countOf[point];
                if (!scales[point]) weights[first * categories + category] += weightOf[point];
            }
            if (!scales[point]) continue;
            const length = 1 << scales[point], end = start + length;
            for (let bin = Math.max(first, 0); bin < count && bin * step < end; bin++) {
                const inside = Math.min(end, (bin + 1) * step) - Math.max(start, bin * step);
                weights[bin * categories + category] += weightOf[point] * inside / length;
            }
        }
    }
    const totals = counts.map((_, bin) => weights.subarray(bin * categories, (bin + 1) * categories)
        .reduce((sum, weight) => sum + weight, 0));
    return {weights, totals, counts, peak: totals.reduce((a, b) => Math.max(a, b), 0)};
}

/**
 * @param {CanvasRenderingContext2D} context @param {Chart} chart @param {Ticks} window @param {number} width
 * @param {number} least step
 */
function drawAxis(context, {xOf, height}, [first, end], width, least) {
    const spacing = state.clock ? 110 : 90;
    const step = roundTime(Math.max(least, (end - first) * spacing / width)), top = height - AXIS_HEIGHT;
    context.fillStyle = themeColour('rule');
    fillSharp(context, 0, top, width, top + 1);
    context.fillStyle = themeColour('quiet');
    for (let tick = Math.ceil(first / step) * step; tick < end; tick += step) {
        const x = xOf(tick), label = offsetText(tick);
        fillSharp(context, x, top, x + 1, top + 5);
        if (x + 4 + context.measureText(label).width < width) context.fillText(label, x + 4, top + 11);
    }
}

/** @param {Bins} bins @param {Histogram} histogram */
export const scaleText = ({step}, {peak}) => `peak ${weightText(peak)} in ${roundQuantity(step * about.tick, 'ns')}`;

/** @param {Ticks} window @param {number} width @param {number} shortest ticks in a bin @returns {Chart} */
export function barChart(window, width, shortest) {
    const [first, end] = window, bottom = MARKS_HEIGHT + 56;
    const step = roundStep(Math.max(shortest, 3.5 * (end - first) / width)), grain = roundStep((end - first) / width);
    const origin = Math.floor(first / step) * step, count = Math.ceil((end - origin) / step);
    // Whole bars at both ends, or a burst in the last moment would be a sliver.
    const ticksPerPixel = count * step / width;
    const xOf = (/** @type {number} */ tick) => (tick - origin) / ticksPerPixel;
    return {
        height: bottom + AXIS_HEIGHT,
        bins: {origin, step, count},
        xOf,
        ticksAt(x) {
            const tick = Math.floor(clamp(origin + x * ticksPerPixel, origin, end - 1) / grain) * grain;
            return [tick, tick + grain];
        },
        binAt: x => clamp(Math.floor(x * count / width), 0, count - 1),
        areaOf: ([from, to]) => [[xOf(from), 0, xOf(to), bottom]],
        draw(context, {weights, peak}) {
            const {key, colourOf} = barParts();
            const colours = dimensionOf(key).values.map(colourOf), scale = (bottom - MARKS_HEIGHT) / peak;
            // Those of one colour lie together.
            const order = [...colours.keys()].sort((a, b) => colours.indexOf(colours[a]) - colours.indexOf(colours[b]));
            const gap = step / ticksPerPixel >= 5 ? 1 : 0;
            for (let bin = 0; bin < count; bin++) {
                const left = xOf(origin + bin * step), right = xOf(origin + (bin + 1) * step) - gap;
                let y = bottom;
                order.forEach(category => {
                    const size = weights[bin * colours.length + category] * scale;
                    if (!size) return;
                    context.fillStyle = colours[category];
                    fillSharp(context, left, Math.min(y - size, bottom - 1), right, y);
                    y -= size;
                });
            }
            drawAxis(context, this, window, width, 1);
        },
    };
}

/**
 * Time runs up each column, and then on to the next.
 * @param {Ticks} window @param {number} width @param {number} shortest ticks in a cell @returns {Chart}
 */
export function heatMap(window, width, shortest) {
    const [first, end] = window, bottom = MARKS_HEIGHT + 150;
    const leastColumn = roundTime(Math.max(10 * shortest, (end - first) * 10 / width));
    const step = roundStep(Math.max(shortest, leastColumn / 25)), columnTicks = step * Math.ceil(leastColumn / step);
    const origin = Math.floor(first / columnTicks) * columnTicks, columns = Math.ceil((end - origin) / columnTicks);
    const rows = columnTicks / step, cellWidth = width / columns, cellHeight = (bottom - MARKS_HEIGHT) / rows;
    const xOf = (/** @type {number} */ tick) => (tick - origin) / columnTicks * cellWidth;
    /** @param {number} column @param {number} low @param {number} high rows */
    const area = (column, low, high) =>
        [column * cellWidth, bottom - high * cellHeight, (column + 1) * cellWidth, bottom - low * cellHeight];
    return {
        height: bottom + AXIS_HEIGHT,
        bins: {origin, step, count: columns * rows},
        xOf,
        ticksAt(x, y) {
            const column = clamp(Math.floor(x / cellWidth), 0, columns - 1);
            const row = clamp(Math.floor((bottom - y) / cellHeight), 0, rows - 1);
            const tick = origin + column * columnTicks + row * step;
            const last = Math.floor((about.tickCount - 1) / step) * step;
            return [Math.min(tick, last), Math.min(tick, last) + step];
        },
        binAt(x, y) {
            return Math.floor((this.ticksAt(x, y)[0] - origin) / step);
        },
        areaOf: ([from, to]) => Array.from({length: columns}, (_, column) => {
            const [low, high] = [from, to].map(tick => clamp((tick - origin) / step - column * rows, 0, rows));
            return low < high ? [area(column, low, high)] : [];
        }).flat(),
        draw(context, {totals, peak}) {
            totals.forEach((total, bin) => {
                if (!total) return;
                const [left, top, right, low] = area(Math.floor(bin / rows), bin % rows, bin % rows + 1);
                context.fillStyle = heatColour(total / peak);
                fillSharp(context, left, top, right - (cellWidth >= 8 ? 1 : 0), low);
            });
            drawAxis(context, this, [origin, origin + columns * columnTicks], width, columnTicks);
        },
    };
}
