// What the user has chosen to see. All of it lives in the address, so back, forward and a copied link work.
import {about, dimensionKeys, names, tickCount} from './data.js';

/** @typedef {[first: number, end: number]} Ticks */

/** @typedef {{test: string, key: string, value: string}} Filter the test is `is` or `not` */

/** @typedef {{action: string, name: string}} Step the action is a key of ACTIONS in steps.js */

/**
 * @typedef {object} State
 * @property {string} profile
 * @property {string} view a key of VIEWS
 * @property {boolean} reversed
 * @property {string[]} groups keys of dimensions, outermost first
 * @property {Filter[]} filters
 * @property {Step[]} steps what the user has done to the stacks, in order
 * @property {boolean} unfolded whether every framework frame is shown
 * @property {boolean} tiers whether Java frames are coloured by how they ran, and not by whose they are
 * @property {boolean} clock whether times are those of the day, and not since the start
 * @property {string} timeline `open` or `folded`; empty to follow the window's height
 * @property {boolean} idle whether idle threads are included
 * @property {Ticks | null} range the samples that count
 * @property {Ticks | null} window the part of the timeline that is drawn
 * @property {Ticks | null} baseline the range that the graph is compared with
 * @property {string} finding the id of the one whose evidence is shown
 * @property {string} name of the requests that are shown
 * @property {string} durations the chosen ones, as "FIRST-END" in buckets; empty for the slowest 1%
 * @property {string} request the index of the one that is open, among those of its name
 * @property {string} part the index of the chosen part of that
 * @property {boolean} difference whether the graph of requests is set against typical ones
 * @property {number[]} inner as `zoom`, for the graph of requests or of two ranges
 * @property {string} pool the one whose threads have lanes of their own
 * @property {string} thread the one whose stacks are shown in order of time
 * @property {boolean} heatmap
 * @property {number[]} zoom the keys of the nodes from the root to the one in focus
 * @property {number[]} within the frames of a zoom that was made in the other direction; only such stacks count
 * @property {string} search
 * @property {string} method the one whose callers and callees are shown
 * @property {boolean} lists callers and callees as trees, not as graphs
 * @property {string} sort a column of the table of methods
 * @property {string} widths in a diff, the side that frames take their widths from; empty for both
 * @property {string} theme empty to follow the system
 */

/** @type {Record<string, string>} */
export const VIEWS = {
    flame: 'Flame', icicle: 'Icicle', tree: 'Tree', methods: 'Methods',
    ...tickCount > 0 && dimensionKeys.includes('thread') && {threads: 'Threads'},
    ...about.requests.names.length > 0 && {requests: 'Requests'},
};

const TEXT_FIELDS = /** @type {const} */ (['profile', 'view', 'search', 'method', 'sort', 'widths', 'timeline',
    'finding', 'name', 'durations', 'request', 'part', 'pool', 'thread', 'theme']);
const FLAG_FIELDS = /** @type {const} */ (
    ['reversed', 'heatmap', 'lists', 'idle', 'unfolded', 'tiers', 'clock', 'difference']);
const TICKS_FIELDS = /** @type {const} */ (['range', 'window', 'baseline']);
const PATH_FIELDS = /** @type {const} */ (['zoom', 'within', 'inner']);

/** @param {string | null} text "FROM-TO" in milliseconds @returns {Ticks | null} */
function parseTicks(text) {
    const [first, end] = (text ?? '').split('-').map(ms => Math.round(Number(ms) * 1e6 / about.tick));
    return first < Math.min(end, tickCount) ? [first, Math.min(end, tickCount)] : null;
}

/** The state in the address; with none there, the first view that the page was written with. */
function readAddress() {
    const fields = new URLSearchParams(location.hash.slice(1) || about.view);
    const read = /** @type {State} */ ({});
    for (const name of TEXT_FIELDS) read[name] = fields.get(name) ?? '';
    for (const name of FLAG_FIELDS) read[name] = fields.has(name);
    for (const name of TICKS_FIELDS) read[name] = parseTicks(fields.get(name));
    read.groups = fields.getAll('group');
    read.steps = fields.getAll('step').flatMap(text => {
        const [, action, name] = /^(focus|merge|drop|recursion|package):(.+)$/s.exec(text) ?? [];
        return action ? [{action, name}] : [];
    });
    for (const name of PATH_FIELDS) read[name] = fields.get(name)?.split('.').map(key => parseInt(key, 36)) ?? [];
    if (!read.within.every(name => names[name])) read.within = [];
    read.filters = [...fields].flatMap(([name, value]) => {
        const [, test, key] = /^(is|not)\.(.+)$/s.exec(name) ?? [];
        return test ? [{test, key, value}] : [];
    });
    if (!Object.hasOwn(VIEWS, read.view)) read.view = 'flame';
    if (!about.profiles.some(({id}) => id === read.profile)) read.profile = about.profiles[0].id;
    return read;
}

function addressOfState() {
    const fields = new URLSearchParams();
    for (const name of TEXT_FIELDS) if (state[name]) fields.set(name, state[name]);
    for (const name of FLAG_FIELDS) if (state[name]) fields.set(name, '1');
    for (const name of TICKS_FIELDS) {
        const ticks = state[name];
        if (ticks) fields.set(name, ticks.map(tick => tick * about.tick / 1e6).join('-'));
    }
    for (const key of state.groups) fields.append('group', key);
    for (const {action, name} of state.steps) fields.append('step', `${action}:${name}`);
    for (const {test, key, value} of state.filters) fields.append(`${test}.${key}`, value);
    for (const name of PATH_FIELDS) {
        if (state[name].length) fields.set(name, state[name].map(key => key.toString(36)).join('.'));
    }
    return `#${fields}`;
}

/** Its arrays are replaced and never changed in place, so a cache can compare them by identity. */
export const state = readAddress();

const NOT_IDLE = {test: 'not', key: 'reason', value: 'idle'};

/** Whether `idle` has any effect. A filter by reason takes its place. */
export const canHideIdle = () => about.profiles.some(({id, busy}) => id === state.profile && busy) &&
    !state.filters.some(({test, key, value}) => key === 'reason' && (test === 'is' || value === 'idle'));

export const activeFilters = () => canHideIdle() && !state.idle ? [...state.filters, NOT_IDLE] : state.filters;

/** Whether samples are left out of every view. */
export const isNarrowed = () => Boolean(state.range || activeFilters().length || state.within.length) ||
    state.steps.some(({action}) => action === 'focus' || action === 'drop');

let onStateChange = () => {};

/** The gesture that made the history's current step, until it ends. */
let lastGesture = '';

/** @param {'pushState' | 'replaceState'} method */
function writeAddress(method) {
    try {
        history[method]('written', '', addressOfState());
    } catch {
        // A sandboxed preview may refuse to keep a history. The page works without one.
    }
}

/** @param {() => void} listener */
export function watchState(listener) {
    onStateChange = listener;
    if (state.theme) writeAddress('replaceState'); // so that a return to this step is not taken for a new address
    addEventListener('popstate', event => {
        const read = readAddress(), {theme} = read;
        // The theme is no step of the history. Only an address that the user enters sets it.
        if (event.state || !theme) read.theme = state.theme;
        for (const [name, value] of Object.entries(read)) {
            const kept = state[/** @type {keyof State} */ (name)];
            if (JSON.stringify(kept) !== JSON.stringify(value)) Object.assign(state, {[name]: value});
        }
        if (theme !== state.theme) writeAddress('replaceState');
        endGesture();
        listener();
    });
}

/**
 * @param {Partial<State>} changes
 * @param {string} [gesture] such as typing; its changes in a row make one step of the history
 */
export function change(changes, gesture = '') {
    const before = addressOfState();
    // A path means nothing in a tree of another shape.
    const changesAny = (/** @type {string[]} */ ...fields) => fields.some(name => name in changes);
    if (changesAny('reversed', 'profile', 'steps', 'unfolded')) Object.assign(state, {zoom: [], within: [], inner: []});
    if (changesAny('groups')) state.zoom = [];
    if (changesAny('view', 'name', 'baseline')) state.inner = [];
    if (changesAny('name')) state.durations = '';
    if (changesAny('name', 'durations')) state.request = '';
    if (changesAny('name', 'durations', 'request')) state.part = '';
    if (changesAny('profile')) state.finding = '';
    Object.assign(state, changes);
    if (addressOfState() !== before) {
        writeAddress(gesture && gesture === lastGesture ? 'replaceState' : 'pushState');
        lastGesture = gesture;
    }
    onStateChange();
}

export function endGesture() {
    lastGesture = '';
}

/** @param {string} theme */
export function chooseTheme(theme) {
    state.theme = theme;
    writeAddress('replaceState');
    onStateChange();
}

/** @param {Filter} filter */
export const hasFilter = filter => state.filters.some(each => sameFilter(each, filter));

/** @param {Filter} a @param {Filter} b */
const sameFilter = (a, b) => a.test === b.test && a.key === b.key && a.value === b.value;

/** Adds a filter, in place of any other on the same value, or takes it away. @param {Filter} filter */
export function toggleFilter(filter) {
    const others = state.filters.filter(({key, value}) => key !== filter.key || value !== filter.value);
    change({filters: hasFilter(filter) ? others : [...others, filter]});
}
