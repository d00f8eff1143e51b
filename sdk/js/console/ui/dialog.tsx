import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useSession } from "../session.js";
import { focusHeading } from "./page.js";
import { Problem } from "./states.js";

/** A form's values by name. Unlike FormData's, their line breaks are as typed. */
export type Values = (name: string) => string;

export const valuesOf =
  (form: HTMLFormElement): Values =>
  (name) => {
    const control = form.elements.namedItem(name) as HTMLInputElement | null;
    return control && (control.type !== "checkbox" || control.checked) ? control.value : "";
  };

/** Runs one piece of work at a time, and keeps why the last one failed. */
export function useWork() {
  const [state, setState] = useState<{ busy?: boolean; error?: Error }>({});
  const running = useRef(false);
  async function run(work: () => Promise<unknown>) {
    if (running.current) return;
    running.current = true;
    setState({ busy: true });
    try {
      await work();
      setState({});
    } catch (error) {
      setState({ error: error as Error });
    }
    running.current = false;
  }
  return { ...state, run };
}

interface Question {
  title: string;
  /** The label of the button that goes ahead. */
  confirm: string;
  danger?: boolean;
  children?: ComponentChildren;
}

interface DialogProps extends Question {
  /** If it rejects, the dialog stays, with the reason and all that was typed. */
  onConfirm(values: Values): Promise<void>;
  onClose(): void;
}

export function Dialog({ title, confirm, danger, children, onConfirm, onClose }: DialogProps) {
  const dialog = useRef<HTMLDialogElement>(null);
  const heading = useId();
  const { busy, error, run } = useWork();
  useLayoutEffect(() => dialog.current?.showModal(), []);

  function submit(event: SubmitEvent) {
    event.preventDefault();
    const values = valuesOf(event.currentTarget as HTMLFormElement);
    run(() => onConfirm(values).then(() => dialog.current?.close()));
  }

  // Work that has begun cannot be called back, so its result must be seen.
  return (
    <dialog
      ref={dialog}
      aria-labelledby={heading}
      onCancel={(event) => busy && event.preventDefault()}
      onClose={onClose}
    >
      <form class="stack" onSubmit={submit}>
        <h2 id={heading}>{title}</h2>
        {children}
        {error && <Problem error={error} />}
        <div class="actions">
          <button type="button" disabled={busy} onClick={() => dialog.current?.close()}>
            Go back
          </button>
          <button type="submit" class={danger ? "primary danger" : "primary"} aria-disabled={busy}>
            {busy ? "Working…" : confirm}
          </button>
        </div>
      </form>
    </dialog>
  );
}

interface ActionProps extends Question {
  label: string;
  /** Makes the change, and resolves with the words that announce it. */
  perform(values: Values): Promise<string>;
}

/** A button that asks before it changes something. */
export function Action({ label, perform, ...question }: ActionProps) {
  const { refresh } = useSession();
  const [open, setOpen] = useState(false);
  const button = useRef<HTMLButtonElement>(null);
  useLayoutEffect(() => {
    const own = button.current;
    // The change may take the button away, and the keyboard's place with it.
    return () => void (document.activeElement === own && focusHeading());
  }, []);
  return (
    <>
      <button ref={button} type="button" class={question.danger ? "danger" : undefined} onClick={() => setOpen(true)}>
        {label}
      </button>
      {open && (
        <Dialog {...question} onConfirm={(values) => perform(values).then(refresh)} onClose={() => setOpen(false)} />
      )}
    </>
  );
}
