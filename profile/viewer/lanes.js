// A lane for each pool, which opens into its threads. They lie under the timeline and share its axis.
import {reasonColour} from './colours.js';
import {about, dimensionOf, frames, seriesOf, tickCount} from './data.js';
import {button, element, fill, fillSharp, freshContext, holding, remembered, themeColour} from './dom.js';
import {poolsOf, reasonsOverTime, stacksOverTime} from './lane_data.js';
import {reasonLabel} from './legend.js';
import {List} from './list.js';
import {Sequence} from './sequence.js';
import {change, state} from './state.js';
import {hideTooltip, showTooltip} from './tooltip.js';
import {counted, currentProfile, percent, rangeText, roundQuantity, weightText} from './units.js';

/** @typedef {import('./lane_data.js').Lane} Lane */

const LANE_LINE_HEIGHT = 36, LANE_HEIGHT = 17;

/** @param {Lane} lane */
function openLane(lane) {
    if (!lane.threads.length) return change({thread: state.thread === lane.name ? '' : lane.name});
    if (state.pool === lane.name) return change({pool: '', thread: ''});
    change({pool: lane.name, thread: lane.threads.length === 1 ? lane.threads[0].name : ''});
}

export class Lanes {
    constructor() {
        this.list = new List('treegrid', 'Threads', (key, cursor) => {
            if (key === 'Enter') openLane(this.lanes[cursor]);
            return key === 'Enter';
        }, LANE_LINE_HEIGHT);
        this.title = holding('div.summary');
        this.sequence = new Sequence();
        this.pane = holding('aside', this.title, this.sequence.element);
        this.element = holding('div.lanes', this.list.element, this.pane);
        /** @type {ReturnType<typeof remembered<Lane[]>>} */
        this.pools = remembered();
        /** @type {ReturnType<typeof remembered<Map<Lane, Float64Array>>>} */
        this.weights = remembered();
        this.reaching = remembered();
        /** One for each line. @type {Lane[]} */
        this.lanes = [];
    }

    /**
     * @param {import('./charts.js').Chart} chart the timeline's @param {number} width
     * @param {import('./search.js').Search | null} search
     */
    show(chart, width, search) {
        const profile = currentProfile(), series = seriesOf(profile), {bins} = chart;
        const pools = this.pools([profile, state.filters, frames], () => poolsOf(profile, state.filters));
        const known = this.weights([pools, bins.origin, bins.step, bins.count], () => new Map());
        this.lanes = pools.flatMap(pool => pool.name === state.pool ? [pool, ...pool.threads] : [pool]);
        const open = this.lanes.find(lane => !lane.threads.length && lane.name === state.thread);
        this.pane.hidden = !open;
        this.list.show({
            heading: [],
            count: this.lanes.length,
            make: (first, end) => {
                const shown = this.lanes.slice(first, end);
                for (const ofPools of [true, false]) {
                    const lanes = shown.filter(lane => !known.has(lane) && lane.threads.length > 0 === ofPools);
                    if (lanes.length) reasonsOverTime(series, lanes, bins).forEach((of, i) => known.set(lanes[i], of));
                }
                return shown.map(lane =>
                    laneLine(lane, /** @type {Float64Array} */ (known.get(lane)), chart, width, lane === open));
            },
        });
        if (!open) return;
        this.reaching([open], () => this.list.reach(this.lanes.indexOf(open)));
        fill(this.title, holding('p', holding('b', open.name), holding('span.quiet',
            ` in order of time: the commonest stack of each ${roundQuantity(bins.step * about.tick, 'ns')}`)),
        button('×', () => change({thread: ''}), {'class': 'plain', 'aria-label': 'Close the thread'}));
        this.sequence.show(stacksOverTime(series, open, bins), bins, width, search);
    }
}

/**
 * A thread's lane of time is full when it has all the time of a bin. Any other is full at the weight that nine in ten
 * of its bins stay under, since a late sample can be very heavy.
 * @param {HTMLCanvasElement} canvas @param {Float64Array} weights @param {import('./charts.js').Chart} chart
 * @param {number} width @param {boolean} isPool
 */
function drawLane(canvas, weights, {bins: {origin, step, count}, xOf}, width, isPool) {
    const context = freshContext(canvas, width, LANE_HEIGHT), {values} = dimensionOf('reason');
    const isIdle = (/** @type {number} */ reason) => Number(values[reason] === 'idle');
    const order = [...values.keys()].sort((a, b) => isIdle(a) - isIdle(b)), colours = values.map(reasonColour);
    const totals = new Float64Array(count)
        .map((_, bin) => order.reduce((sum, reason) => sum + weights[bin * values.length + reason], 0));
    const sorted = totals.filter(total => total > 0).sort();
    const ofOneThread = currentProfile().unit === 'ns' ? step * about.tick : 0;
    const usual = (!isPool && ofOneThread) || Math.max(sorted[Math.floor(0.9 * sorted.length)] ?? 0, ofOneThread);
    for (let bin = 0; bin < count; bin++) {
        const full = Math.max(usual, totals[bin]);
        let y = LANE_HEIGHT;
        for (const reason of order) {
            const size = weights[bin * values.length + reason] / full * LANE_HEIGHT;
            if (!size) continue;
            context.fillStyle = colours[reason];
            fillSharp(context, bin * width / count, Math.min(y - size, LANE_HEIGHT - 1), (bin + 1) * width / count, y);
            y -= size;
        }
    }
    if (!state.range) return;
    context.fillStyle = themeColour('veil');
    fillSharp(context, xOf(origin) - 1, 0, xOf(state.range[0]), LANE_HEIGHT);
    fillSharp(context, xOf(state.range[1]), 0, width + 1, LANE_HEIGHT);
}

/** @param {Lane} lane @param {Float64Array} weights @param {import('./charts.js').Bins} bins @param {number} bin */
function describeLane({name}, weights, {origin, step}, bin) {
    const {values} = dimensionOf('reason'), first = origin + bin * step;
    const parts = values.map((reason, index) => ({reason, weight: weights[bin * values.length + index]}))
        .filter(({weight}) => weight).sort((a, b) => b.weight - a.weight);
    const whole = parts.reduce((sum, {weight}) => sum + weight, 0);
    return [holding('h2', name), rangeText(first, Math.min(first + step, tickCount)),
        holding('table', holding('tbody', ...parts.map(({reason, weight}) => holding('tr',
            holding('th', reasonLabel(reason || 'unknown')), holding('td.strong', weightText(weight)),
            holding('td', percent(weight, whole))))))];
}

/**
 * @param {Lane} lane @param {Float64Array} weights @param {import('./charts.js').Chart} chart @param {number} width
 * @param {boolean} isOpen
 */
function laneLine(lane, weights, chart, width, isOpen) {
    const canvas = /** @type {HTMLCanvasElement} */ (element('canvas', {
        pointermove: event => showTooltip(event.clientX, event.clientY,
            ...describeLane(lane, weights, chart.bins, chart.binAt(event.offsetX, 0))),
        pointerleave: hideTooltip,
    }));
    const isPool = lane.threads.length > 0;
    drawLane(canvas, weights, chart, width, isPool);
    return element('div.line', {
        'aria-level': isPool ? 1 : 2,
        'aria-expanded': isPool ? lane.name === state.pool : undefined,
        'aria-selected': isOpen,
        'click': () => openLane(lane),
    }, holding('span.name', holding('span.twisty'), holding(isPool ? 'b' : 'span', lane.name),
        holding('span.folded', isPool && `${counted(lane.threads.length, 'threads')} · `, weightText(lane.busy),
            state.profile === 'wall' && ' not idle')), canvas);
}
