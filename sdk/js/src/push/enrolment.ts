// The pages and the service worker share this record, so it is in IndexedDB. Sites also empty their caches and
// localStorage as a matter of routine, and a subscription must not outlive the record by which it is ended.

/** For whom this browser has push on. */
export interface Enrolment {
  /** Where the worker records a click. */
  clickUrl: string;
  /** Of the worker that has the subscription. */
  scope: string;
  /** Empty while the subscription is being ended. If the page leaves first, the next visit or push finishes that. */
  user: string;
}

const name = "belfry-push";

function transact<Result>(work: (store: IDBObjectStore) => IDBRequest<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open(name);
    opening.onupgradeneeded = () => opening.result.createObjectStore(name);
    opening.onerror = () => reject(opening.error);
    opening.onsuccess = () => {
      const transaction = opening.result.transaction(name, "readwrite");
      const request = work(transaction.objectStore(name));
      transaction.oncomplete = () => resolve(request.result);
      transaction.onabort = () => reject(transaction.error);
      opening.result.close();
    };
  });
}

export const readEnrolment = () => transact<Enrolment | undefined>((store) => store.get(name));

export const writeEnrolment = (enrolment?: Enrolment) => transact((store) => store.put(enrolment, name));
