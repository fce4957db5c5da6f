interface Props<Name> {
  names: readonly Name[];
  selected: Name;
  onSelect: (name: Name) => void;
}

const STEPS: Record<string, number> = { ArrowLeft: -1, ArrowRight: 1 };

export function Tabs<Name extends string>({ names, selected, onSelect }: Props<Name>) {
  function move(key: string, list: HTMLElement) {
    const step = STEPS[key];
    if (!step) return;
    const index = (names.indexOf(selected) + step + names.length) % names.length;
    list.querySelectorAll("button")[index]?.focus();
    onSelect(names[index] ?? selected);
  }

  return (
    <div
      class="tabs"
      role="tablist"
      aria-label="Pages"
      onKeyDown={(event) => move(event.key, event.currentTarget)}
    >
      {names.map((name) => (
        <button
          key={name}
          role="tab"
          aria-controls="page"
          aria-selected={name === selected}
          tabIndex={name === selected ? 0 : -1}
          onClick={() => onSelect(name)}
        >
          {name}
        </button>
      ))}
    </div>
  );
}
