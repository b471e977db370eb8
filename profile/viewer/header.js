// What was recorded: its facts, its profiles, its warnings and, in a diff, the outcome.
import {methodName} from './cells.js';
import {about, isDiff, names} from './data.js';
import {byId, element, fill, holding} from './dom.js';
import {rankedMethods, showMethod} from './methods.js';
import {amountAt} from './selection.js';
import {change, state} from './state.js';
import {
    amountText, changeOf, counted, currentProfile, quantity, relativeChange, roundQuantity, trendClass, weightBefore,
    weightOf, weightText,
} from './units.js';

const LARGEST_CHANGES = 6;

const pageTitle = () => about.title || about.recordings[0].program || about.recordings[0].name || 'Profile';

/** @param {number} side an index of about.recordings */
function facts(side) {
    const {name, program, jvmName, jvmVersion, start, duration, conditions, javaOnly} = about.recordings[side];
    const {intervals: {[side]: interval}, unit, total} = currentProfile();
    const items = [
        isDiff && `${side ? 'Before' : 'After'}: ${name}`,
        program !== pageTitle() && program,
        `${jvmName} ${jvmVersion.replace(/^.*?\((\d[^)]*)\).*/s, '$1')}`.trim(),
        start && `${new Date(start).toISOString().slice(0, 19).replace('T', ' ')} UTC`,
        duration && `${quantity(duration, 'ns')} recorded`,
        interval.varies ? 'varying interval' : interval.size && `a sample every ${roundQuantity(interval.size, unit)}`,
        counted(total[2 * side + 1], 'samples'),
    ];
    const limits = [conditions, about.someStacks && 'stacks that pass the frame filters'];
    return holding('p', ...items.map(item => item ? element('span', {title: item}, item) : null),
        javaOnly && element('span', {title: javaOnly}, 'Java frames only'),
        ...limits.map(limit => limit && element('span.only', {title: limit}, `only ${limit}`)));
}

function warnings() {
    const lines = about.recordings.flatMap((recording, side) => recording.warnings.split('\n').filter(Boolean)
        .map(line => isDiff ? `${line} (${side ? 'before' : 'after'})` : line));
    if (about.eventCount > about.marks.length) {
        lines.push(`The timeline marks the first ${counted(about.marks.length, 'user events')} out of ` +
            `${counted(about.eventCount, 'events')}. "jfrconv -o events" lists them all.`);
    }
    return lines;
}

export function showHeader() {
    const title = pageTitle();
    document.title = title;
    fill(byId('title'), title);
    byId('title').title = title;
    fill(byId('facts'), isDiff && facts(1), facts(0));
    fill(byId('profiles'), ...about.profiles.map(({id, title: label, total, unit}) =>
        element('button', {'aria-pressed': id === state.profile, 'click': () => change({profile: id})},
            holding('span', label), ' ', holding(`b.${trendClass(total)}`, amountText(total, unit)))));
    fill(byId('warnings'), ...warnings().map(text => holding('p', text)));
}

/** Such as "1.52 s less CPU (−38.0%)". @param {import('./units.js').Amount} total */
function verdict(total) {
    const {noun, unit} = currentProfile(), difference = changeOf(total), size = Math.abs(difference);
    if (!difference) return `No change in ${noun}`;
    const amount = unit === 'ns' || unit === 'bytes'
        ? `${quantity(size, unit)} ${difference < 0 ? 'less' : 'more'} ${noun}`
        : counted(size, `${difference < 0 ? 'fewer' : 'more'} ${unit}`);
    return `${amount}${about.perSecond ? ' per second' : ''} (${relativeChange(total)})`;
}

/** @param {import('./selection.js').Selection} selection */
export function showOutcome(selection) {
    const {total} = selection, {self} = selection.byMethod();
    const largest = rankedMethods(selection, '', null).slice(0, LARGEST_CHANGES)
        .map(name => ({name: names[name], amount: amountAt(self, name)})).filter(({amount}) => changeOf(amount));
    fill(byId('outcome'),
        holding('div', holding(`h2.${trendClass(total)}`, verdict(total)),
            holding('p.quiet', `${weightText(weightBefore(total))} before, ${weightText(weightOf(total))} after`,
                state.filters.length > 0 && ', within the filters')),
        largest.length > 0 && holding('div.largest', holding('h3', 'Largest changes, by self'),
            ...largest.map(({name, amount}) => element('button.plain', {title: name, click: () => showMethod(name)},
                holding(`b.${trendClass(amount)}`, amountText(amount)), holding('span.quiet', relativeChange(amount)),
                methodName(name)))));
}
