// A regular expression, and the names and stacks that it matches.
import {TYPE_BITS, frames, names, stackCount, stackStarts} from './data.js';

export class Search {
    /**
     * Case is ignored unless the text has a capital.
     * @param {string} text
     * @throws {SyntaxError}
     */
    constructor(text) {
        this.expression = new RegExp(text, /\p{Lu}/u.test(text.replace(/\\./g, '')) ? '' : 'i');
        const matchingNames = Uint8Array.from(names, name => Number(this.matches(name)));
        this.names = matchingNames;
        this.stacks = new Uint8Array(stackCount);
        for (let stack = 0; stack < stackCount; stack++) {
            const end = stackStarts[stack + 1];
            let at = stackStarts[stack];
            while (at < end && !matchingNames[frames[at] >> TYPE_BITS]) at++;
            this.stacks[stack] = Number(at < end);
        }
    }

    /** A package may be typed with dots, whichever way the page spells it. @param {string} name */
    matches(name) {
        return this.expression.test(name) || (name.includes('/') && this.expression.test(name.replaceAll('/', '.')));
    }
}
