import "./styles/base.css";
import { render } from "preact";

render(<h1>Belfry console</h1>, document.body);
