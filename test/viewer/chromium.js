// Starts the machine's Chromium: the one in CONTRAIL_CHROMIUM, or else the one on the PATH.
import {existsSync} from 'node:fs';
import {chromium} from 'playwright-core';

export function launchChromium() {
    const executablePath = process.env.CONTRAIL_CHROMIUM ||
        process.env.PATH.split(':').map(folder => `${folder}/chromium`).find(existsSync);
    return chromium.launch({executablePath, args: ['--disable-gpu', '--disable-quic']});
}
