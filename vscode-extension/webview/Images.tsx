/** The images of a message or of a tool's result. A click shows one at the panel's full width. */
import { useState } from "preact/hooks";

export function Images({ urls }: { urls: string[] }) {
  const [enlarged, setEnlarged] = useState<number | null>(null);
  if (urls.length === 0) return null;
  return (
    <div class="images">
      {urls.map((url, index) => (
        <button
          title={index === enlarged ? "Make it smaller" : "Enlarge"}
          aria-pressed={index === enlarged}
          onClick={() => setEnlarged(index === enlarged ? null : index)}
        >
          <img src={url} alt={`Image ${index + 1}`} draggable={false} />
        </button>
      ))}
    </div>
  );
}
