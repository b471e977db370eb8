// The cells that the tree and the table of methods share.
import {element, holding, withBar} from './dom.js';
import {amountText, changeOf, shareText, sizeOf, trendClass, weightBefore, weightOf} from './units.js';

/** @typedef {import('./units.js').Amount} Amount */

/** @param {Amount} amount @param {Amount} whole */
export function amountCell(amount, whole) {
    const cell = element(`span.amount.${trendClass(amount)}`, {role: 'gridcell'});
    if (!sizeOf(amount)) return cell;
    cell.append(holding('b', amountText(amount)), holding('span', shareText(amount, whole)));
    return withBar(cell, Math.abs(changeOf(amount)) / Math.max(weightOf(whole), weightBefore(whole)));
}

/** With the separator after it; empty for a name that is not Java's. @param {string} name */
export const packageOf = name => /^(?:[a-z_][\w-]*[/.])+(?=[A-Z$])/.exec(name)?.[0] ?? '';

/** A method's name with its package in grey, which gives way first when there is no room. @param {string} name */
export function methodName(name) {
    const packageName = packageOf(name);
    return holding('span.method', holding('span.quiet', packageName), holding('span', name.slice(packageName.length)));
}
