// The legend of the timeline: each category with its amount. A click filters by it.
import {categoryColour} from './colours.js';
import {dimensionOf, tickCount, valueLabel} from './data.js';
import {element, holding, swatch} from './dom.js';
import {amountAt, passingValues} from './selection.js';
import {hasFilter, state, toggleFilter} from './state.js';
import {amountText, sizeOf} from './units.js';

const MEANINGS = new Map(Object.entries({
    gc: 'The garbage collector',
    jit: 'The JIT compilers themselves',
    vm: 'The rest of the JVM',
    native: 'Native code and the kernel',
    vtable_stubs: 'Dispatch of virtual and interface calls',
    Interpreter: 'Java code in the interpreter',
    c1_comp: 'Java code compiled by C1',
    c2_comp: 'Java code compiled by C2',
    compiled: 'Compiled Java code of an unknown tier',
    aot_comp: 'Java code compiled ahead of time',
    c2i_adapter: 'Calls between compiled and interpreted code',
    class_init: 'Static initialisers',
    class_load: 'Loading classes',
    class_resolve: 'Resolving classes, methods and fields',
    class_verify: 'Verifying bytecode',
    lambda_init: 'Linking lambdas',
}));

/** @param {import('./selection.js').Selection} selection */
export function categoryLegend(selection) {
    const dimension = dimensionOf('category'), sums = selection.byValue('category');
    const passes = passingValues('category', state.filters);
    return dimension.values.map((value, index) => ({value, index, amount: amountAt(sums, index)}))
        .filter(({value, amount}) => value && sizeOf(amount))
        .sort((a, b) => sizeOf(b.amount) - sizeOf(a.amount))
        .map(({value, index, amount}) => {
            const filter = {test: 'is', key: 'category', value};
            const click = () => toggleFilter(filter);
            const title = `${MEANINGS.get(value) ?? value}. Click to filter.`;
            return element(passes[index] ? 'button.plain' : 'button.plain.excluded',
                {'aria-pressed': hasFilter(filter), title, click},
                tickCount > 0 && !state.heatmap && swatch(categoryColour(value)), valueLabel(dimension, index), ' ',
                holding('span.quiet', amountText(amount)));
        });
}
