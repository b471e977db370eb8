// Draws the page from the state whenever that changes, and turns keys into changes.
import {showActions, takeStep, undoStep} from './actions.js';
import {showBlame, showDeadlocks} from './blame.js';
import {CallTree} from './calltree.js';
import {isDark, setDark} from './colours.js';
import {chooseView, showControls, showsCallTree, toggleFolding} from './controls.js';
import {about, frames, isDiff, tickCount} from './data.js';
import {button, byId, fill, holding, remembered} from './dom.js';
import {Flame} from './flame.js';
import {showFooter} from './footer.js';
import {showHeader} from './header.js';
import {Lanes} from './lanes.js';
import {legendOf} from './legend.js';
import {Methods, showMethod} from './methods.js';
import {showOutcome} from './outcome.js';
import {showOverview} from './overview.js';
import {Ranges, comparesRanges} from './ranges.js';
import {Requests} from './requests.js';
import {Search} from './search.js';
import {Selection, amountsInRange, amountsOnPath, hasSamples} from './selection.js';
import {VIEWS, activeFilters, change, chooseTheme, endGesture, state, watchState} from './state.js';
import {ACTIONS, keptStacks, takeSteps} from './steps.js';
import {Timeline, isTimelineOpen, toggleTimeline} from './timeline.js';
import {hideTooltip} from './tooltip.js';
import {Tree} from './tree.js';
import {currentProfile} from './units.js';

/** @typedef {import('./calltree.js').TreeNode} TreeNode */

const searchField = /** @type {HTMLInputElement} */ (byId('search'));
const systemDark = matchMedia('(prefers-color-scheme: dark)');

/** @type {ReturnType<typeof remembered<Float64Array>>} */
const cachedAmounts = remembered();
/** @type {ReturnType<typeof remembered<Selection>>[]} */
const [cachedFiltered, cachedStepped, cachedSelection, cachedZoomed] = [0, 1, 2, 3].map(() => remembered());
/** @type {ReturnType<typeof remembered<CallTree>>} */
const cachedTree = remembered();
/** @type {ReturnType<typeof remembered<Search | string>>} */
const cachedSearch = remembered();
const shownOutcome = remembered();

function filteredSelection() {
    const profile = currentProfile(), {range} = state, filters = activeFilters();
    const amounts = cachedAmounts([profile, range, keptStacks], () => {
        const inRange = amountsInRange(profile, range);
        return keptStacks ? amountsOnPath(profile, inRange, {values: [], frames: []}, [], false) : inRange;
    });
    const summed = cachedFiltered([amounts, JSON.stringify(filters)], () => new Selection(profile, amounts, filters));
    return cachedStepped([summed, frames], () => summed.forOtherFrames());
}

/** @param {Selection} whole @param {ReturnType<CallTree['pathTo']>} path @param {boolean} reversed */
function selectionOnPath(whole, path, reversed) {
    if (!path.values.length && !path.frames.length) return whole;
    const profile = currentProfile();
    return new Selection(profile, amountsOnPath(profile, whole.amounts, path, state.groups, reversed), whole.filters);
}

function currentSelection() {
    const whole = filteredSelection(), {within, reversed} = state;
    return cachedSelection([whole, String(within), reversed, state.unfolded],
        () => selectionOnPath(whole, {values: [], frames: within}, !reversed));
}

function currentTree() {
    const selection = currentSelection(), {groups, reversed} = state;
    return cachedTree([selection, groups, reversed, state.unfolded], () => new CallTree(selection, groups, reversed));
}

const currentFocus = () => currentTree().follow(state.zoom);

/** The samples of the group or frame in focus. @param {TreeNode} focus */
const zoomedSelection = focus =>
    cachedZoomed([focus], () => selectionOnPath(currentSelection(), currentTree().pathTo(focus), state.reversed));

/** The search, or why there is none. */
function currentSearch() {
    const groups = state.view === 'methods' ? [] : state.groups;
    return cachedSearch([state.search, frames, JSON.stringify(groups)], () => {
        try {
            return state.search && new Search(state.search, groups);
        } catch (error) {
            const reason = /** @type {Error} */ (error).message.replace(/.*: /s, '');
            return `No such name, and not a regular expression: ${reason}`;
        }
    });
}

/** @param {TreeNode} node */
const zoomTo = node => change({zoom: currentTree().lineTo(node).map(({key}) => key)});

/** The same samples, from the other end. The groups stay in the zoom, and its frames become a limit. */
function reverse() {
    const {values, frames: path} = currentTree().pathTo(currentFocus());
    const zoom = values.length === state.groups.length ? [...values, ...state.within] : values;
    change({reversed: !state.reversed, zoom, within: path});
}

/** The zoom would leave a frame on its own path only one caller, so for such a frame it ends. @param {TreeNode} node */
function inspectNode(node) {
    const tree = currentTree(), focus = currentFocus();
    if (node.level > focus.level) showMethod(tree.nameOf(node));
    else change({view: 'methods', method: tree.nameOf(node), zoom: tree.pathTo(focus).values});
}

/** @param {TreeNode} node @param {MouseEvent} event */
const offerForNode = (node, event) => showActions(currentTree().nameOf(node), event, () => inspectNode(node));

const flameView = new Flame('Flame graph', zoomTo, offerForNode);
const treeView = new Tree('Call tree', zoomTo, offerForNode);
const methodsView = new Methods(), timeline = new Timeline();
const requestsView = new Requests(), lanesView = new Lanes(), rangesView = new Ranges();

const callView = () => state.view === 'tree' ? treeView : flameView;

function emptyView() {
    if (!hasSamples(currentProfile().total, 0)) return holding('p.empty', 'This profile has no samples.');
    return holding('div.empty', holding('p', 'No sample passes these filters.'),
        button('Remove the filters', () => change({filters: [], idle: true, range: null, within: [], steps: []})));
}

/** The part of the view that takes keys. */
const keyTaker = () => /** @type {HTMLElement | null} */ (byId('view').querySelector('[tabindex]'));

/** @param {HTMLElement} view */
function mount(view) {
    if (view.isConnected) return;
    const hadFocus = byId('view').contains(document.activeElement);
    fill(byId('view'), view);
    if (hadFocus) keyTaker()?.focus({preventScroll: true});
}

function render() {
    setDark(state.theme ? state.theme === 'dark' : systemDark.matches);
    hideTooltip();
    takeSteps();
    const selection = currentSelection(), searched = currentSearch(), isEmpty = !hasSamples(selection.total, 0);
    const search = typeof searched === 'string' ? null : searched;
    const isTable = state.view === 'methods';
    const place = isEmpty || !showsCallTree() || (isTable && !state.zoom.length) ? null
        : {tree: currentTree(), focus: currentFocus()};
    const picture = place && !isTable && {...place, upward: state.view === 'flame', search};

    if (searchField.value !== state.search) searchField.value = state.search;
    if (typeof searched === 'string') fill(byId('matched'), searched && holding('span.more', searched));
    showHeader();
    if (isDiff) shownOutcome([filteredSelection(), state.unfolded], () => showOutcome(filteredSelection()));
    showBlame(selection, () => [...currentTree().lineTo(currentFocus()).map(node => currentTree().nameOf(node)),
        state.method]);
    showOverview(selection);
    fill(byId('legend'), ...legendOf(selection, isTimelineOpen()));
    showControls(selection, reverse);
    showFooter(selection, search, place, inspectNode);
    timeline.show();

    // The view comes last, since it takes the room that the rest leaves.
    if (state.view === 'requests') {
        mount(requestsView.element);
        return requestsView.show(search);
    }
    if (state.view === 'threads' && !isEmpty) {
        mount(lanesView.element);
        return lanesView.show(timeline.chart, timeline.width, search);
    }
    if (comparesRanges()) {
        mount(rangesView.element);
        return rangesView.show(selection, search);
    }
    mount(isEmpty ? emptyView() : picture ? callView().element : methodsView.element);
    if (picture) callView().show(picture);
    else if (place?.focus.parent) {
        methodsView.show(zoomedSelection(place.focus), search, place.tree.nameOf(place.focus));
    } else if (!isEmpty) methodsView.show(selection, search, '');
}

/** The node under the pointer or the cursor, or else the one in focus. */
const currentNode = () => callView().pointedNode ?? currentFocus();

function inspectPointed() {
    if (methodsView.element.isConnected) showMethod(methodsView.pointedName || state.method);
    else if (callView().element.isConnected && currentTree().isFrame(currentNode())) inspectNode(currentNode());
}

/** @param {string} action */
function stepOnPointed(action) {
    if (methodsView.element.isConnected) takeStep(action, methodsView.pointedName);
    else if (callView().element.isConnected && currentTree().isFrame(currentNode())) {
        takeStep(action, currentTree().nameOf(currentNode()));
    }
}

/** @param {string} name `group` or `filter` */
function openMenu(name) {
    if (!byId(`open-${name}`).offsetParent) return;
    byId(`${name}-menu`).togglePopover();
    byId(`${name}-menu`).querySelector('button')?.focus();
}

function copyPointed() {
    const name = methodsView.element.isConnected ? methodsView.pointedName
        : callView().element.isConnected && currentNode().level > 0 && currentTree().nameOf(currentNode());
    if (name) navigator.clipboard?.writeText(name);
}

function nextProfile() {
    const {profiles} = about;
    change({profile: profiles[(profiles.indexOf(currentProfile()) + 1) % profiles.length].id});
}

function stepBack() {
    if (state.search) change({search: ''});
    else if (state.view === 'methods' && state.method) change({method: ''});
    else if (state.view === 'requests' && state.request) change({request: ''});
    else if (state.inner.length) change({inner: []});
    else if (state.zoom.length) change({zoom: []});
    else if (state.within.length) change({within: []});
    else change({range: null, window: null});
}

/** The help in page.html lists these. @type {Record<string, () => unknown>} */
const KEYS = {
    ...Object.fromEntries(Object.keys(VIEWS).map((view, index) => [index + 1, () => chooseView(view)])),
    ...Object.fromEntries(Object.entries(ACTIONS).map(([action, {key}]) => [key, () => stepOnPointed(action)])),
    'z': undoStep,
    'f': () => openMenu('filter'),
    'g': () => openMenu('group'),
    'a': toggleFolding,
    'l': toggleTimeline,
    '/': () => searchField.select(),
    '?': () => byId('help').togglePopover(),
    'Escape': stepBack,
    'Backspace': () => zoomTo(currentFocus().parent ?? currentFocus()),
    'r': reverse,
    'h': () => tickCount && change({heatmap: !state.heatmap}),
    't': () => chooseTheme(isDark() ? 'light' : 'dark'),
    'p': nextProfile,
    'n': () => flameView.element.isConnected && flameView.nextMatch(),
    'm': inspectPointed,
    'c': copyPointed,
};

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
    const {key, target} = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (key === 'Escape' && document.querySelector(':popover-open')) return;
    if (byId('actions').matches(':popover-open')) {
        const items = [...byId('actions').querySelectorAll('button')];
        items.find(item => item.lastChild?.textContent === key)?.click();
        return;
    }
    const view = keyTaker();
    if (target === searchField && (key === 'Enter' || key === 'Escape')) view?.focus();
    if (target === searchField && key === 'Enter') KEYS.n();
    if ((target instanceof HTMLInputElement || target instanceof HTMLSelectElement) && key !== 'Escape') return;
    if (key.startsWith('Arrow') && target === document.body) {
        view?.focus();
        view?.dispatchEvent(new KeyboardEvent('keydown', {key, cancelable: true}));
    } else if (Object.hasOwn(KEYS, key)) KEYS[key]();
    else return;
    event.preventDefault();
}

/** Draws again when the window moves to a screen of another density. */
function watchDensity() {
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener('change', () => {
        render();
        watchDensity();
    }, {once: true});
}

addEventListener('keydown', pressAnywhere);
addEventListener('resize', render);
systemDark.addEventListener('change', render);
searchField.addEventListener('input', () => change({search: searchField.value}, searchField.value && 'typing'));
searchField.addEventListener('blur', endGesture);
byId('theme').addEventListener('click', KEYS.t);
fill(byId('version'), `Contrail ${about.version}`);
showDeadlocks();
watchDensity();
watchState(render);
render();
