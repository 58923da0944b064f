// Where the commands look for a browser, on made-up machines of each system.

import assert from "node:assert/strict";
import { test } from "node:test";
import { findChromium } from "../../runtime/commands/host/find-chromium.ts";

const ENVIRONMENTS = {
  linux: { PATH: ":/usr/local/bin:/usr/bin" },
  darwin: { PATH: "/opt/homebrew/bin:/usr/bin", HOME: "/Users/é b" },
  win32: {
    Path: 'C:\\Windows;;"D:\\my tools\\"',
    ProgramFiles: "C:\\Program Files",
    "ProgramFiles(x86)": "C:\\Program Files (x86)",
    LOCALAPPDATA: "C:\\Users\\é b\\AppData\\Local",
  },
};

/** Each system's programs, the preferred one first. */
const PROGRAMS = {
  linux: [
    "/usr/bin/google-chrome",
    "/usr/local/bin/chromium",
    "/usr/bin/microsoft-edge",
    "/usr/bin/microsoft-edge-stable",
  ],
  darwin: [
    "/opt/homebrew/bin/chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Users/é b/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
    "/Users/é b/Applications/Microsoft Edge.app/Contents/MacOS/Microsoft Edge",
  ],
  win32: [
    "D:\\my tools\\chrome.exe",
    "C:\\Program Files\\Google\\Chrome\\Application\\chrome.exe",
    "C:\\Program Files (x86)\\Google\\Chrome\\Application\\chrome.exe",
    "C:\\Users\\é b\\AppData\\Local\\Google\\Chrome\\Application\\chrome.exe",
    "C:\\Users\\é b\\AppData\\Local\\Chromium\\Application\\chrome.exe",
    "C:\\Program Files (x86)\\Microsoft\\Edge\\Application\\msedge.exe",
  ],
};

const find = (platform, files, more = {}) =>
  findChromium(platform, { ...ENVIRONMENTS[platform], ...more }, (file) => files.includes(file));

test("Chrome, Chromium and Edge are found where each system keeps them, Edge last", () => {
  for (const [platform, programs] of Object.entries(PROGRAMS)) {
    for (const [i, program] of programs.entries()) assert.equal(find(platform, programs.slice(i)), program);
  }
  const as32Bit = { ProgramFiles: "C:\\Program Files (x86)", ProgramW6432: "C:\\Program Files" };
  assert.equal(find("win32", PROGRAMS.win32.slice(1), as32Bit), PROGRAMS.win32[1]);
});

test("without one, the advice fits the system, and the working folder is never searched", () => {
  const here = ["chromium", "chrome.exe", "Google\\Chrome\\Application\\chrome.exe"];
  assert.throws(() => find("linux", here), /Chrome, Chromium or Edge\n.*apt install/);
  assert.throws(() => find("darwin", here), /\/Applications.*brew install/);
  assert.throws(() => find("win32", here, { LOCALAPPDATA: undefined }), /winget install.*\.exe/);
});

test("WEBKILN_CHROMIUM is a path in the system's own form, or a name on PATH", () => {
  for (const [platform, WEBKILN_CHROMIUM, program] of [
    ["linux", "./my chrome", "./my chrome"],
    ["linux", "brave", "/usr/bin/brave"],
    ["darwin", "/Applications/Brave Browser.app/", "/Applications/Brave Browser.app/Contents/MacOS/Brave Browser"],
    ["darwin", "/opt/chrome", "/opt/chrome"],
    ["win32", "E:\\é b\\Brave.EXE", "E:\\é b\\Brave.EXE"],
    ["win32", '"E:\\é b\\brave.exe"', "E:\\é b\\brave.exe"],
    ["win32", "\\\\host\\share\\brave", "\\\\host\\share\\brave.exe"],
    ["win32", "brave", "D:\\my tools\\brave.exe"],
  ]) {
    assert.equal(find(platform, [program, ...PROGRAMS[platform]], { WEBKILN_CHROMIUM }), program);
    assert.throws(() => find(platform, PROGRAMS[platform], { WEBKILN_CHROMIUM }), /WEBKILN_CHROMIUM names/);
  }
});
