importScripts("../../sdk/belfry-worker.js");
