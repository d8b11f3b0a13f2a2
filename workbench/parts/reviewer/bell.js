export default function ({ setTriggerValue }) {
  window.seamsRedraw = () => setTriggerValue("rung", Date.now());
}
