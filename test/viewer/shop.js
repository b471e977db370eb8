// A minute in the life of a shop: labelled requests, a collector, a burst, and every kind of sample.
import {Recording} from './jfr.js';

export const BURST = {from: 41200, to: 41400, threads: 8};

const REQUEST = 'java/lang/Thread.run_[0];shop/Server.handle_[j]';
const CART = `${REQUEST};shop/Cart.total_[j]`, SEARCH = `${REQUEST};shop/Search.find_[1]`;
const cart = {labels: {endpoint: '/cart', tenant: 'acme'}, span: 'checkout'}, search = {labels: {endpoint: '/search'}};

// Each is sampled every so many milliseconds.
const WORK = [
    [100, 'http-exec-1', `${CART};shop/Price.of_[j]`, cart],
    [200, 'http-exec-2', `${CART};shop/Price.of_[i]`, cart],
    [400, 'http-exec-2', `${CART};shop/Price.of_[1]`, cart],
    [600, 'http-exec-1', `${CART};shop/Price.of_[0];shop/Tax.rate_[0]`, cart],
    [500, 'http-exec-1', CART, cart],
    [150, 'http-exec-2', `${SEARCH};shop/Index.walk_[j];shop/Index.walk_[j];shop/Price.of_[j]`, search],
    [300, 'http-exec-1', `${SEARCH};shop/Index.walk_[j];read;vfs_read_[k]`, search],
    [250, 'GC Thread#0', 'thread_native_entry_[c];G1ParScanThreadState::trim_queue_[c]'],
];

export function shop() {
    const recording = new Recording({seconds: 60});
    for (const [period, thread, stack, context] of WORK) {
        for (let ms = period / 2; ms < 60000; ms += period) recording.sample(ms, thread, stack, context);
    }
    for (let ms = BURST.from + 5; ms < BURST.to; ms += 10) {
        for (let thread = 0; thread < BURST.threads; thread++) {
            recording.sample(ms, `refill-${thread}`, 'java/lang/Thread.run_[0];shop/Cache.refill_[j]');
        }
    }
    for (let second = 0; second < 60; second++) {
        recording.allocation(second * 1000, 'http-exec-1', CART, '[B', 2 ** 20 + second);
        recording.allocation(second * 1000, 'http-exec-2', SEARCH, 'java/lang/String', 2 ** 19);
        recording.sleep(second * 1000, 'main', 'shop/Main.main_[0];java/lang/Thread.sleep_[j]', 20);
        if (second % 2) recording.sleep(second * 1000, 'http-exec-2', `${SEARCH};read`, 4);
        if (second % 10 === 0) recording.lock(second * 1000, 'http-exec-1', CART, 'shop/Stock', 25 + second);
    }
    recording.mark(BURST.from, 'refill-0', 'cache expired', '4096 entries');
    return recording;
}
