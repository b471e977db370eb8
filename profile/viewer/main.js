// Draws the page from the state whenever that changes, and turns keys into changes.
import {CallTree} from './calltree.js';
import {isDark, setDark} from './colours.js';
import {showControls} from './controls.js';
import {about, isDiff, tickCount} from './data.js';
import {button, byId, fill, holding, remembered} from './dom.js';
import {Flame} from './flame.js';
import {showFooter} from './footer.js';
import {showHeader} from './header.js';
import {Methods, showMethod} from './methods.js';
import {showOutcome} from './outcome.js';
import {Search} from './search.js';
import {Selection, amountsInRange, hasSamples} from './selection.js';
import {VIEWS, change, state, watchState} from './state.js';
import {Timeline} from './timeline.js';
import {hideTooltip} from './tooltip.js';
import {Tree} from './tree.js';
import {currentProfile} from './units.js';

/** @typedef {import('./calltree.js').TreeNode} TreeNode */

const searchField = /** @type {HTMLInputElement} */ (byId('search'));
const systemDark = matchMedia('(prefers-color-scheme: dark)');

/** @type {ReturnType<typeof remembered<Float64Array>>} */
const cachedAmounts = remembered();
/** @type {ReturnType<typeof remembered<Selection>>} */
const cachedSelection = remembered();
/** @type {ReturnType<typeof remembered<CallTree>>} */
const cachedTree = remembered();
/** @type {ReturnType<typeof remembered<Search | string>>} */
const cachedSearch = remembered();
const shownOutcome = remembered();

function currentSelection() {
    const profile = currentProfile(), {range, filters} = state;
    const amounts = cachedAmounts([profile, range], () => amountsInRange(profile, range));
    return cachedSelection([amounts, filters], () => new Selection(profile, amounts, filters));
}

function currentTree() {
    const selection = currentSelection(), {groups, reversed} = state;
    return cachedTree([selection, groups, reversed], () => new CallTree(selection, groups, reversed));
}

/** The search, or why there is none. */
const currentSearch = () => cachedSearch([state.search], () => {
    try {
        return state.search && new Search(state.search);
    } catch (error) {
        return `Not a regular expression: ${/** @type {Error} */ (error).message.replace(/.*: /s, '')}`;
    }
});

/** @param {TreeNode} node */
const zoomTo = node => change({zoom: currentTree().lineTo(node).map(({key}) => key)});

/** @param {TreeNode} node */
const inspectNode = node => showMethod(currentTree().nameOf(node));

const flameView = new Flame('Flame graph', zoomTo, inspectNode), treeView = new Tree('Call tree', zoomTo, inspectNode);
const methodsView = new Methods(), timeline = new Timeline();

const callView = () => state.view === 'tree' ? treeView : flameView;

function emptyView() {
    if (!hasSamples(currentProfile().total, 0)) return holding('p.empty', 'This profile has no samples.');
    return holding('div.empty', holding('p', 'No sample passes these filters.'),
        button('Remove the filters', () => change({filters: [], range: null})));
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
    const selection = currentSelection(), searched = currentSearch(), isEmpty = !hasSamples(selection.total, 0);
    const search = typeof searched === 'string' ? null : searched;
    const tree = state.view === 'methods' || isEmpty ? null : currentTree();
    const picture = tree && {tree, focus: tree.follow(state.zoom), upward: state.view === 'flame', search};

    if (searchField.value !== state.search) searchField.value = state.search;
    if (typeof searched === 'string') fill(byId('matched'), searched && holding('span.more', searched));
    showHeader();
    if (isDiff) shownOutcome([selection], () => showOutcome(selection));
    showControls(selection);
    showFooter(selection, search, picture?.focus.parent ? picture : null);
    timeline.show(selection);

    // The view comes last, since it takes the room that the rest leaves.
    mount(isEmpty ? emptyView() : picture ? callView().element : methodsView.element);
    if (picture) callView().show(picture);
    else if (!isEmpty) methodsView.show(selection, search);
}

/** The frame under the pointer or the cursor, or else the one in focus. */
function currentFrame() {
    if (state.view === 'methods') return state.method;
    const tree = currentTree(), node = callView().pointedNode ?? tree.follow(state.zoom);
    return tree.isFrame(node) ? tree.nameOf(node) : '';
}

function nextProfile() {
    const {profiles} = about;
    change({profile: profiles[(profiles.indexOf(currentProfile()) + 1) % profiles.length].id});
}

function stepBack() {
    if (state.search) change({search: ''});
    else if (state.view === 'methods' && state.method) change({method: ''});
    else if (state.zoom.length) change({zoom: []});
    else change({range: null, window: null});
}

/** The help in page.html lists these. @type {Record<string, () => unknown>} */
const KEYS = {
    ...Object.fromEntries(Object.keys(VIEWS).map((view, index) => [index + 1, () => change({view})])),
    '/': () => searchField.select(),
    '?': () => byId('help').togglePopover(),
    'Escape': stepBack,
    'Backspace': () => change({zoom: state.zoom.slice(0, -1)}),
    'r': () => change({reversed: !state.reversed}),
    'h': () => tickCount && change({heatmap: !state.heatmap}),
    't': () => change({theme: isDark() ? 'light' : 'dark'}, true),
    'p': nextProfile,
    'n': () => flameView.element.isConnected && flameView.nextMatch(),
    'm': () => currentFrame() && showMethod(currentFrame()),
    'c': () => currentFrame() && navigator.clipboard?.writeText(currentFrame()),
};

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
    const {key, target} = event;
    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (key === 'Escape' && document.querySelector(':popover-open')) return;
    const view = keyTaker();
    if (target === searchField && (key === 'Enter' || key === 'Escape')) view?.focus();
    if (target === searchField && key === 'Enter') KEYS.n();
    if (target instanceof HTMLInputElement && key !== 'Escape') return;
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
searchField.addEventListener('input', () => change({search: searchField.value}, state.search !== ''));
byId('theme').addEventListener('click', KEYS.t);
fill(byId('version'), `Contrail ${about.version}`);
watchDensity();
watchState(render);
render();
