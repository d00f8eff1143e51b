// What is used of a service worker's globals. TypeScript's own types for them cannot share a program with the DOM's.

interface Extendable {
  waitUntil(work: Promise<unknown>): void;
}

interface Events {
  push: Extendable & { data: { text(): string } | null };
  notificationclick: Extendable & { notification: Notification };
}

interface Tab {
  url: string;
  frameType: string;
  focus(): Promise<unknown>;
}

export interface WorkerScope {
  location: { origin: string };
  registration: ServiceWorkerRegistration;
  clients: {
    matchAll(options: { type: "window"; includeUncontrolled: boolean }): Promise<Tab[]>;
    openWindow(url: string): Promise<unknown>;
  };
  addEventListener<Name extends keyof Events>(name: Name, listener: (event: Events[Name]) => void): void;
}
