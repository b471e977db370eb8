// From the first screen to a cause: findings, requests, thread lanes, and two ranges as a diff.
import assert from 'node:assert/strict';
import {readFileSync} from 'node:fs';
import {test} from 'node:test';
import {
    assertShows, convert, drag, newPath, openFile, pixelAt, pointAt, press, text, texts, tooltip,
} from './driver.js';
import {Recording} from './jfr.js';

const ODD = '</script><img src=x>', CRON = `cron${ODD}`, NAME = `GET /cart${ODD}`;
const SERVE = 'shop/Server.handle_[j]', TOTAL = `${SERVE};shop/Cart.total_[j]`, GET = `${SERVE};shop/Prices.get_[j]`;

// 990 requests work for 8 ms, of which 5 are kept. The other 10 then wait 200 ms for a lock, and all are kept.
function service() {
    const recording = new Recording({seconds: 10});
    recording.requestCounts(NAME, [[8, 990], [208, 10]]);
    recording.requestCounts('GET /health', [[1, 20]]);
    for (let each = 0; each < 15; each++) {
        const start = 500 * each, isSlow = each >= 5;
        recording.work(recording.request(start, isSlow ? 208 : 8, 'http-1', NAME), start, start + 8, 'http-1', TOTAL);
        if (!isSlow) continue;
        recording.blocked(start + 8, 200, ['http-1', GET, {endpoint: '/cart'}],
            [CRON, 'shop/Prices.refresh_[j]', {job: ODD}]);
        recording.lock(start + 8, 'http-1', GET, 'shop/Prices', 200);
    }
    for (let ms = 5; ms < 10000; ms += 10) {
        recording.sample(ms, 'http-1',
            ms < 6000 ? TOTAL : `${SERVE};shop/Search.find_[j];java/util/regex/Pattern.compile_[j]`);
    }
    recording.sleep(0, 'http-2', 'shop/Poller.run_[j];java/lang/Thread.sleep_[j]', 80);
    recording.event('WallClockSample', 4000, recording.where('http-2', TOTAL), 0, 100, 0);
    recording.event('WallClockSample', 9995, recording.where('http-2', TOTAL), 0, 20, 20); // one for a whole second
    recording.event('WallClockSample', 0, recording.where('http-1', TOTAL), 0, 200, 0);
    recording.sleep(0, CRON, 'shop/Cron.run_[j];java/lang/Thread.sleep_[j]', 20);
    return recording.write(newPath('jfr'));
}

const RECORDING = service(), PAGE = convert('html', RECORDING);
const report = format => JSON.parse(readFileSync(convert(format, '--json', RECORDING), 'utf8'))[format];

const DOWNWARD = {graph: '.requests .flame', upward: false};

test('the findings are those of the report, and one click shows the samples of each', async () => {
    const page = await openFile(PAGE, {viewport: {width: 1280, height: 600}}), findings = report('findings');
    assert.ok((await page.locator('#view').boundingBox()).height >= 400);
    assert.deepEqual(await texts(page, '.finding'), findings.map(({title}) => title));
    await page.click('.finding >> text=regular expressions');
    assert.match(await text(page, '#finding'), /Search.find \(100%\).*Advice Compile the Pattern once/);
    assert.equal(await text(page, '#matched'), 'Matched 4.00 s 40.0% of the profile');
    await page.click('.finding >> text=lock');
    assert.equal(await page.inputValue('#search'), 'shop.Prices.get');
    assert.match(await text(page, '#matched'), /^Matched 2.00 s/);
    assert.equal(await page.locator('img').count(), 0);
});

test('the slowest requests are set against typical ones, as in the report', async () => {
    const page = await openFile(PAGE), [{p50_ns: p50, excess}] = report('requests');
    await page.locator('[aria-label=Requests] button', {hasText: NAME}).click();
    assert.match(await text(page, '.explanation h2'), /^10 requests of .* 208 ms on average/);
    assertShows((await text(page, '.explanation h2')).replace(/.*against/, ''), p50);
    const [ns, , , reason, where] = await texts(page, '.causes tbody tr:first-child td');
    assertShows(ns, excess.parts[0].ns);
    assert.deepEqual([ns, reason, where], ['+200 ms', 'Lock', excess.parts[0].text]);
    await pointAt(page, [0.5, 1], 2, DOWNWARD);
    assert.deepEqual([(await tooltip(page)).name, (await tooltip(page)).These], ['shop.Prices.get', ['200 ms']]);
    await press(page, 'Difference');
    const [x, y] = await pointAt(page, [0.5, 1], 2, DOWNWARD);
    const [red, , blue] = await pixelAt(page, '.requests .flame canvas', [x, y - 8]);
    assert.deepEqual([(await tooltip(page)).Typical, red > blue + 50], [['0 s'], true]);

    await press(page, 'All');
    assert.match(await text(page, '.explanation h2'), /^1,000 requests/);
    assert.equal((await texts(page, '.causes tbody tr:first-child td'))[1], '2.00 ms',
        'the kept ones are no fair sample');
    const box = await page.locator('.durations').boundingBox();
    await drag(page, [box.x + 2, box.y + 40], [box.x + box.width / 2, box.y + 40]);
    assert.match(await text(page, '.explanation h2'), /^990 requests/);
    assert.equal(await page.locator('.choosing .lines .line').count(), 5);
    await page.selectOption('.choosing select', 'GET /health');
    assert.match(await text(page, '.causes tbody'), /not sampled/);
});

test("a request is a waterfall, in which a wait leads to its blocker's stack", async () => {
    const page = await openFile(PAGE);
    await press(page, 'Requests');
    await page.locator('.choosing .lines .line').first().click();
    await page.reload();
    assert.deepEqual(await texts(page, '.stack h3'), ['Stack of http-1', `It waited for ${CRON}`]);
    assert.deepEqual(await texts(page, '.stack .method'),
        ['shop.Prices.get', 'shop.Server.handle', 'shop.Prices.refresh']);
    const [lane, wait] = await Promise.all(['.parts', '.parts [aria-pressed=true]']
        .map(selector => page.locator(selector).boundingBox()));
    assert.ok(Math.abs(wait.width / lane.width - 200 / 208) < 0.002);
    await page.locator('.parts button').first().click();
    assert.deepEqual(await texts(page, '.stack .method'), ['shop.Cart.total', 'shop.Server.handle']);
    assert.equal(await page.locator('img').count(), 0);
});

test('lanes are folded by pool and coloured by reason, and one opens as its stacks in order of time', async () => {
    const page = await openFile(PAGE);
    await press(page, 'Threads');
    const chart = await page.locator('#chart').boundingBox(), xOf = ms => chart.x + chart.width * ms / 10000;
    assert.equal(await page.locator('.lanes .lines .line').count(), 2);
    await page.locator('.lanes .lines .line').first().click();
    await page.click('.lanes >> text=http-2');
    const lane = '.lanes [aria-selected=true] canvas', {y} = await page.locator(lane).boundingBox();
    for (const [ms, reason] of [[2020, 'Sleep'], [7020, 'Running']]) {
        const [red, green, blue] = await pixelAt(page, lane, [xOf(ms), y + 8]);
        assert.equal(await page.locator('#legend button', {hasText: reason}).locator('.swatch')
            .evaluate(swatch => getComputedStyle(swatch).backgroundColor), `rgb(${red}, ${green}, ${blue})`);
    }
    const calls = await page.locator('.sequence').boundingBox(), seen = [];
    for (const ms of [2000, 7000]) {
        await page.mouse.move(xOf(ms), calls.y + 28);
        seen.push((await tooltip(page)).text.replace(/This may.*/, ''));
    }
    assert.deepEqual(seen, ['java.lang.Thread.sleep0 s – 4 s', 'shop.Cart.total4 s – 10 s']);
    assert.equal(await page.locator('img').count(), 0);
});

test('two ranges are compared as a diff, at the length of the selected one', async () => {
    const page = await openFile(PAGE), box = await page.locator('#chart').boundingBox();
    const at = ms => [box.x + box.width * ms / 10000, box.y + 30];
    await drag(page, at(1005), at(4995));
    await press(page, 'Compare');
    await drag(page, at(5005), at(6995));
    assert.match(await text(page, '.ranges p'), /^0 s in 5 s – 7 s: 2.00 s, against 2.00 s in the baseline, scaled/);
    const figures = [];
    for (const span of [[0, 0.75], [0.75, 1]]) {
        await pointAt(page, span, 2);
        const {name, Selected, 'Baseline, scaled': baseline, Difference} = await tooltip(page);
        figures.push([name, Selected, baseline, Difference].join(' '));
    }
    assert.deepEqual(figures, ['shop.Cart.total 1.00 s 2.00 s −1.00 s', 'shop.Search.find 1.00 s 0 s +1.00 s']);
    await press(page, 'Remove the baseline');
    assert.equal(await page.isVisible('.ranges'), false);
});

test('the total of a profile leaves out idle time, until that is asked for', async () => {
    const recording = new Recording({seconds: 10});
    recording.sleep(0, 'http-1', 'shop/Poller.run_[j];java/lang/Thread.sleep_[j]', 20);
    recording.sleep(0, 'http-2', 'java/util/concurrent/ThreadPoolExecutor.getTask_[j];sun/misc/Unsafe.park_[j]', 60);
    const page = await openFile(convert('html', recording.write(newPath('jfr'))));
    assert.deepEqual(await texts(page, '#profiles b'), ['1.00 s']);
    await press(page, 'Idle threads');
    assert.deepEqual(await texts(page, '#profiles b'), ['4.00 s']);
});
