// Loaded at the first pattern, so that a config with none starts sooner. Only `require` can do that without waiting.
exports.loadRe2 = () => require('re2js');
