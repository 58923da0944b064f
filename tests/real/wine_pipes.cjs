// Windows lets only one server listen on a pipe's name, and the package locks folders by that. Wine 8 lets any number.
// Preloaded, this restores the rule with a file that only one can open.

const { closeSync, constants, openSync } = require("node:fs");
const { Server } = require("node:net");
const { tmpdir } = require("node:os");
const { basename, join } = require("node:path");

const UV_FS_O_EXLOCK = 0x10000000;
const { listen, close } = Server.prototype;

Server.prototype.listen = function (...words) {
  const name = words[0]?.path;
  if (!name) return listen.apply(this, words);
  try {
    const held = openSync(join(tmpdir(), basename(name)), constants.O_CREAT | constants.O_RDWR | UV_FS_O_EXLOCK);
    this.close = () => {
      closeSync(held);
      return close.call(this);
    };
  } catch (error) {
    if (error.code !== "EBUSY") throw error;
    return this;
  }
  return listen.apply(this, words);
};
