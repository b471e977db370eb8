// What the user does to the stacks themselves. Each step works on what the steps before it have left.
import {packageOf} from './cells.js';
import {TYPE_BITS, names, recordedStacks, stackCount, useStacks} from './data.js';
import {remembered} from './dom.js';
import {state} from './state.js';

/** @typedef {import('./state.js').Step} Step */

/**
 * Changes one stack in place, and gives its new end, or DROPPED.
 * @callback Edit
 * @param {Int32Array} items that stand for frames
 * @param {number} start
 * @param {number} end
 * @param {Uint8Array} chosen 1 for each item that the step is about
 * @returns {number}
 */

const DROPPED = -1;

/** The place of the outermost chosen frame, or the end. @type {Edit} */
function firstChosen(items, start, end, chosen) {
    while (start < end && !chosen[items[start]]) start++;
    return start;
}

/** @type {Edit} */
function cutCallers(items, start, end, chosen) {
    const first = firstChosen(items, start, end, chosen);
    if (first === end) return DROPPED;
    items.copyWithin(start, first, end);
    return end - (first - start);
}

/** @type {Edit} */
function cutChosen(items, start, end, chosen) {
    let kept = start;
    for (let at = start; at < end; at++) if (!chosen[items[at]]) items[kept++] = items[at];
    return kept;
}

/** The innermost call takes the place of the outermost, and all between them goes. @type {Edit} */
function cutRecursion(items, start, end, chosen) {
    const first = firstChosen(items, start, end, chosen);
    if (first === end) return end;
    let last = end - 1;
    while (!chosen[items[last]]) last--;
    items.copyWithin(first, last, end);
    return end - (last - first);
}

/** Of each run of chosen frames, the first stays. @type {Edit} */
function cutRuns(items, start, end, chosen) {
    let kept = start;
    for (let at = start, inRun = 0; at < end; at++) {
        const isChosen = chosen[items[at]];
        if (!(inRun & isChosen)) items[kept++] = items[at];
        inRun = isChosen;
    }
    return kept;
}

/** @type {Record<string, {title: string, chip: string, key: string, edit: Edit}>} */
export const ACTIONS = {
    focus: {title: 'Focus on this method', chip: 'focus on', key: 'o', edit: cutCallers},
    merge: {title: 'Merge it into its callers', chip: 'merge', key: 'e', edit: cutChosen},
    drop: {title: 'Drop its samples', chip: 'drop', key: 'd',
        edit: (items, start, end, chosen) => firstChosen(items, start, end, chosen) < end ? DROPPED : end},
    recursion: {title: 'Fold its recursion', chip: 'fold recursion of', key: 'u', edit: cutRecursion},
    package: {title: 'Fold its package', chip: 'fold package', key: 'k', edit: cutRuns},
};

/** The step that an action on a method is, if it can be taken. @param {string} action @param {string} method */
export function stepFor(action, method) {
    const name = action === 'package' ? packageOf(method).slice(0, -1) : method;
    return name ? {action, name} : null;
}

/** 1 for each frame that a step is about. A package includes those below it. @param {Step} step */
function chosenFrames({action, name}) {
    const chosen = new Uint8Array(names.length << TYPE_BITS);
    names.forEach((each, index) => {
        if (action === 'package' ? each.startsWith(name) && /[./]/.test(each[name.length] ?? '') : each === name) {
            chosen.fill(1, index << TYPE_BITS, index + 1 << TYPE_BITS);
        }
    });
    return chosen;
}

/**
 * Edits every stack in place, and moves them together.
 * @param {Int32Array} items one for each recorded frame @param {Step[]} steps @param {Uint8Array[]} chosen by each
 */
function editStacks(items, steps, chosen) {
    const edits = steps.map(step => ACTIONS[step.action].edit), from = recordedStacks.starts;
    const starts = new Int32Array(stackCount + 1), kept = new Uint8Array(stackCount);
    for (let stack = 0, at = 0; stack < stackCount; stack++) {
        const start = from[stack];
        let end = from[stack + 1];
        for (let step = 0; step < edits.length && end !== DROPPED; step++) {
            end = edits[step](items, start, end, chosen[step]);
        }
        kept[stack] = Number(end !== DROPPED);
        if (end > start && at < start) items.copyWithin(at, start, end);
        starts[stack + 1] = at += Math.max(0, end - start);
    }
    return {starts, kept};
}

/** @param {Step[]} steps */
function applySteps(steps) {
    const recorded = recordedStacks.frames, frames = recorded.slice(), chosen = steps.map(chosenFrames);
    const {starts, kept} = editStacks(frames, steps, chosen);
    /** @type {Int32Array | undefined} */
    let places;
    // Only the cost by line needs them.
    const findOrigins = () => {
        if (places) return places;
        places = recorded.map((_, place) => place);
        editStacks(places, steps, chosen.map(byFrame => new Uint8Array(recorded.map(frame => byFrame[frame]))));
        return places;
    };
    return {stacks: {starts, frames, findOrigins}, kept: kept.includes(0) ? kept : null};
}

/** @type {ReturnType<typeof remembered<{stacks: import('./data.js').Stacks, kept: Uint8Array | null}>>} */
const cachedSteps = remembered();

/** 1 for each stack whose samples still count, or null if all do. @type {Uint8Array | null} */
export let keptStacks = null;

/** Makes the stacks of data.js those that the state asks for. */
export function takeSteps() {
    const {steps} = state;
    const {stacks, kept} = cachedSteps([JSON.stringify(steps)],
        () => steps.length ? applySteps(steps) : {stacks: recordedStacks, kept: null});
    useStacks(stacks);
    keptStacks = kept;
}
