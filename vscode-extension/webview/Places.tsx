/** Links to the lines that a text cites. The server says which of them are in the project. */
import { createContext } from "preact";
import { useContext, useEffect, useRef, useState } from "preact/hooks";
import { post, useMessages } from "./host";

const MAY_CITE = /(:|#L)\d|\]\(/;
// A place is swapped for a mark while Markdown is parsed, or `__init__.py` would come out bold.
const MARK = /\ue000(\d+)\ue001/;
const NONE: string[] = [];
let requests = 0;

export const KnownPlaces = createContext(NONE);

/** The places in a text, as they are written, once the server has answered. */
export function usePlaces(text: string): string[] {
  const [places, setPlaces] = useState(NONE);
  const asked = useRef(0);
  useMessages((message) => {
    if (message.type === "places" && message.id === asked.current) setPlaces(message.places);
  });
  useEffect(() => {
    if (MAY_CITE.test(text)) post({ type: "findPlaces", id: (asked.current = ++requests), text });
  }, [text]);
  return places;
}

export function marked(text: string, places: string[]): string {
  const plain = text.replace(/[\ue000\ue001]/g, "\ufffd");
  if (places.length === 0) return plain;
  const choices = [...places].sort((a, b) => b.length - a.length).map((each) => each.replace(/\W/g, "\\$&"));
  const pattern = new RegExp(`(?<![\\w./-])(?:${choices.join("|")})(?!\\w)`, "g");
  return plain.replace(pattern, (place) => `\ue000${places.indexOf(place)}\ue001`);
}

export function unmarked(text: string, places: string[]): string {
  return text.replace(new RegExp(MARK, "g"), (_, index: string) => places[Number(index)] ?? "");
}

/** Text that has been `marked`. */
export function Places({ text }: { text: string }) {
  const places = useContext(KnownPlaces);
  return (
    <>
      {text.split(MARK).map((part, index) => {
        const place = places[Number(part)] ?? "";
        return index % 2 === 0 ? part : <PlaceLink place={place}>{place}</PlaceLink>;
      })}
    </>
  );
}

export function PlaceLink({ place, children }: { place: string; children: preact.ComponentChildren }) {
  const open = (event: Event) => {
    event.preventDefault(); // it may stand inside a web link
    event.stopPropagation();
    post({ type: "openPlace", text: place });
  };
  return (
    <span
      class="place"
      role="link"
      tabIndex={0}
      title={place}
      onClick={open}
      onKeyDown={(event) => event.key === "Enter" && !event.defaultPrevented && open(event)}
    >
      {children}
    </span>
  );
}
