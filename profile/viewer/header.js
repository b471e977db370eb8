// What was recorded: its facts, its profiles and its warnings.
import {about, isDiff} from './data.js';
import {byId, element, fill, holding, remembered} from './dom.js';
import {change, state} from './state.js';
import {amountText, counted, currentProfile, percent, quantity, roundQuantity, trendClass} from './units.js';

/** A fault in a smaller share of the samples is noted among the facts, and gets no banner. */
const NOTABLE_SHARE = 0.01;

const pageTitle = () => about.title || about.recordings[0].program || about.recordings[0].name || 'Profile';

/** A line that ends in a count of samples gets their share. @param {import('./data.js').Recording} recording */
function faultsOf({warnings: losses, broken, samples}) {
    const faults = losses.split('\n').filter(Boolean).map(line => {
        const count = Number(/^Samples .*: ([\d,]+)$/.exec(line)?.[1].replaceAll(',', ''));
        if (!count) return {text: line, brief: '', share: 1};
        const isDropped = line.includes('dropped'), whole = isDropped ? samples + count : Math.max(samples, count);
        return {text: `${line} (${percent(count, whole)} of all)`, share: count / whole,
            brief: `${percent(count, whole)} of samples ${isDropped ? 'dropped' : 'incomplete'}`};
    });
    if (!broken.length) return faults;
    const [most, whole] = broken.reduce((a, b) => b[0] / b[1] > a[0] / a[1] ? b : a);
    const parts = broken
        .map(([count, of, title]) => `${counted(count, 'samples')} (${percent(count, of)}) in ${title}`);
    return [...faults, {text: `Broken stacks, which the profiler could not walk in full: ${parts.join(', ')}`,
        share: most / whole, brief: `${percent(most, whole)} broken stacks`}];
}

/** @param {number} side an index of about.recordings @param {import('./data.js').Profile} profile */
function facts(side, profile) {
    const {name, isMerged, program, jvmName, jvmVersion, start, duration, conditions, javaOnly, notes, overhead} =
        about.recordings[side];
    const allocationNote = profile.id === 'alloc' && about.recordings[side].allocationNote;
    const {intervals: {[side]: interval}, unit, total} = profile;
    const items = [
        isMerged && !isDiff && name !== pageTitle() && name,
        program !== pageTitle() && program,
        `${jvmName} ${jvmVersion.replace(/^.*?\((\d[^)]*)\).*/s, '$1')}`.trim(),
        start && `${new Date(start).toISOString().slice(0, 19).replace('T', ' ')} UTC`,
        duration && `${quantity(duration, 'ns')} recorded`,
        interval.varies ? 'varying interval' : interval.size && `a sample every ${roundQuantity(interval.size, unit)}`,
        counted(total[2 * side + 1], 'samples'),
        overhead && `overhead ${overhead}`,
    ];
    const limits = [conditions, about.someStacks && 'stacks that pass the frame filters'];
    return holding('p', isDiff && holding('span.side', `${side ? 'Before' : 'After'}: ${name}`),
        ...items.map(item => item ? element('span', {title: item}, item) : null),
        javaOnly && element('span', {title: javaOnly}, 'Java frames only'),
        allocationNote && element('span', {title: allocationNote}, 'some bytes may be at the wrong site'),
        ...notes.split('\n').map(note => note && element('span', {title: note}, note)),
        ...faultsOf(about.recordings[side])
            .map(({text, brief, share}) => share < NOTABLE_SHARE && element('span', {title: text}, brief)),
        ...limits.map(limit => limit && element('span.only', {title: limit}, `only ${limit}`)));
}

function warnings() {
    const lines = about.recordings.flatMap((recording, side) => faultsOf(recording)
        .filter(({share}) => share >= NOTABLE_SHARE)
        .map(({text}) => isDiff ? `${text} (${side ? 'before' : 'after'})` : text));
    if (about.eventCount > about.marks.length) {
        lines.push(`The timeline marks the first ${counted(about.marks.length, 'user events')} out of ` +
            `${counted(about.eventCount, 'events')}. "jfrconv -o events" lists them all.`);
    }
    return lines;
}

/** @param {import('./data.js').Profile} profile */
const showFacts = profile => fill(byId('facts'), isDiff && facts(1, profile), facts(0, profile));

/** Gives the facts the height of the longest, so that nothing moves when the profile changes. */
function fitFacts() {
    const box = byId('facts');
    box.style.minHeight = '';
    const heights = about.profiles.map(profile => {
        showFacts(profile);
        return box.getBoundingClientRect().height;
    });
    box.style.minHeight = `${Math.max(...heights)}px`;
}

const fittedFacts = remembered();

export function showHeader() {
    const title = pageTitle();
    document.title = title;
    fill(byId('title'), title);
    byId('title').title = title;
    fill(byId('profiles'), ...about.profiles.map(({id, title: label, total, busy, unit}) => {
        const amount = !state.idle && busy || total;
        return element('button', {'aria-pressed': id === state.profile, 'click': () => change({profile: id})},
            holding('span', label), ' ', holding(`b.${trendClass(amount)}`, amountText(amount, unit)));
    }));
    fittedFacts([innerWidth, innerHeight], fitFacts);
    showFacts(currentProfile());
    fill(byId('warnings'), ...warnings().map(text => holding('p', text)));
}
