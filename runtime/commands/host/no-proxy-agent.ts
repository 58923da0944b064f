/** Takes the place of the package proxy-agent, which Puppeteer imports only to download browsers. */
export class ProxyAgent {}
