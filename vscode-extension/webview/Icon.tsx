import type { Item } from "../src/protocol";

export const TONE_ICONS: Record<Item["tone"], string> = {
  normal: "info",
  good: "pass",
  warning: "warning",
  error: "error",
};
export const SPINNER = "loading codicon-modifier-spin";

export function Icon({ name }: { name: string }) {
  return <span class={`codicon codicon-${name}`} aria-hidden="true" />;
}

interface ButtonProps {
  icon: string;
  label: string;
  disabled?: boolean;
  "aria-pressed"?: boolean;
  onClick: () => void;
}

export function IconButton({ icon, label, ...rest }: ButtonProps) {
  return (
    <button class="quiet" title={label} aria-label={label} {...rest}>
      <Icon name={icon} />
    </button>
  );
}
